//! The file of machine code that is open. Its worker lists the kernels, and each that is chosen opens as a text.

use std::rc::Rc;

use wavefence_core::counted;
use wavefence_web::binary::{KernelId, MOST_BYTES, Matches, Query, Reply, Search, TargetRow, is_binary};
use wavefence_web::document::{Document, File, Side};
use wavefence_web::protocol::Progress;
use wavefence_web::worker::{Heard, Worker};

use super::{App, Msg};
use crate::editor::{NotText, Opaque, Text, from_js, to_js};

/// More than the list shows at once. The rest are found by typing, or asked for.
const KERNELS_AT_A_TIME: usize = 100;

pub enum BinaryAction {
    Heard(Reply),
    SetTarget(usize),
    Filter(String),
    More,
    Show(KernelId),
    ShowList(bool),
    Close,
}

pub struct OpenBinary {
    pub name: String,
    /// Empty until the file has been read.
    pub targets: Vec<TargetRow>,
    pub progress: Option<Progress>,
    pub search: Search,
    pub matches: Rc<Matches>,
    pub shows_list: bool,
    worker: Worker,
    /// Present until the worker is ready.
    unsent: Option<Query<Opaque>>,
    side: Side,
    /// A notice that waits for the first kernel, since a new text ends every notice.
    damage: Option<String>,
    opened: Vec<Opened>,
}

struct Opened {
    kernel: KernelId,
    key: String,
    /// As it was opened, where it took the place of another.
    document: Option<Document<Text>>,
}

impl OpenBinary {
    /// The kernel that the document with this key was opened from.
    pub fn kernel_of(&self, key: &str) -> Option<KernelId> {
        self.opened.iter().rfind(|opened| opened.key == key).map(|opened| opened.kernel)
    }

    fn post(&self, query: &Query<Opaque>) {
        self.worker.post(&to_js(query));
    }

    fn search(&mut self, target: usize, words: String, most: usize) {
        self.search = Search { target, words, most };
        self.post(&Query::List(self.search.clone()));
    }

    /// Lists a target's kernels, and opens the one that was last looked at.
    fn turn_to(&mut self, target: usize) {
        self.search(target, self.search.words.clone(), KERNELS_AT_A_TIME);
        self.post(&Query::Disassemble { target, like: self.opened.last().map(|opened| opened.kernel) });
    }
}

impl App {
    /// Opens the first file of machine code, unless it came with texts.
    pub(super) fn take_binaries(&mut self, files: Vec<NotText>, mut side: Option<Side>) {
        for file in files {
            let refusal = match side {
                _ if !is_binary(&file.start) => {
                    "it is neither text nor machine code. Use llvm-dis on bitcode".into()
                }
                None => "machine code is opened by itself".into(),
                Some(_) if file.size > MOST_BYTES.into() => {
                    format!(
                        "it is over the limit of {} MiB. The command line reads any size",
                        MOST_BYTES >> 20
                    )
                }
                Some(own) => {
                    self.open_binary(file, own);
                    side = None;
                    continue;
                }
            };
            self.say(format!("{} was not opened: {refusal}.", file.name));
        }
    }

    fn open_binary(&mut self, NotText { name, size, file, .. }: NotText, side: Side) {
        let send = self.send.with(|reply| Msg::Binary(BinaryAction::Heard(reply)));
        let worker = Worker::start_reader(move |heard| match heard {
            Heard::Message(message) => send.emit(from_js(message)),
            Heard::Failure(cause) => send.emit(Reply::Failed(format!("the reader stopped, as {cause}"))),
        });
        self.state.binary = Some(OpenBinary {
            name,
            targets: Vec::new(),
            progress: None,
            search: Search::default(),
            matches: Rc::default(),
            shows_list: true,
            worker,
            unsent: Some(Query::Open { file, size: size as u32 }),
            side,
            damage: None,
            opened: Vec::new(),
        });
    }

    pub(super) fn act_on_binary(&mut self, action: BinaryAction) {
        let Some(binary) = &mut self.state.binary else { return };
        let Search { target, words, most } = binary.search.clone();
        match action {
            BinaryAction::Heard(reply) => self.take_from_reader(reply),
            BinaryAction::SetTarget(target) => binary.turn_to(target),
            BinaryAction::Filter(words) => {
                binary.shows_list = true;
                binary.search(target, words, KERNELS_AT_A_TIME);
            }
            BinaryAction::More => binary.search(target, words, most + KERNELS_AT_A_TIME),
            BinaryAction::Show(id) => binary.post(&Query::Disassemble { target: id.target, like: Some(id) }),
            BinaryAction::ShowList(shows) => binary.shows_list = shows,
            BinaryAction::Close => self.state.binary = None,
        }
    }

    fn take_from_reader(&mut self, reply: Reply) {
        let processor = self.state.used_target().and_then(|target| target.mcpu.clone());
        let Some(binary) = &mut self.state.binary else { return };
        let name = binary.name.clone();
        match reply {
            Reply::Ready => binary.unsent.take().into_iter().for_each(|query| binary.post(&query)),
            Reply::Progress(progress) => binary.progress = Some(progress),
            Reply::Opened { targets, damage } => {
                let processor_of = |id: &str| id.split(':').next().map(str::to_owned);
                let processor = processor.as_deref().and_then(processor_of);
                let target = targets.iter().position(|row| processor_of(&row.id) == processor);
                binary.targets = targets;
                binary.turn_to(target.unwrap_or(0));
                binary.damage = damage.first().map(|first| {
                    let count = counted(damage.len(), "part", "parts");
                    format!("{count} of {name} could not be read, and the list is without them: {first}.")
                });
            }
            Reply::Listed(matches) => binary.matches = matches.into(),
            Reply::Disassembled(kernel, text) => {
                let damage = binary.damage.take();
                match text {
                    Ok(text) => self.open_kernel(kernel, &text),
                    Err(cause) => self.say(format!("That kernel of {name} was not opened: {cause}.")),
                }
                damage.into_iter().for_each(|damage| self.say(damage));
            }
            Reply::Failed(cause) => {
                let outcome = if binary.opened.is_empty() { "not opened" } else { "closed" };
                self.state.binary = None;
                self.say(format!("{name} was {outcome}: {cause}."));
            }
        }
    }

    fn open_kernel(&mut self, kernel: KernelId, text: &str) {
        let Some(mut binary) = self.state.binary.take() else { return };
        let (key, tab) = (self.state.tab.key().to_owned(), &mut self.state.tab);
        // Drafts are limited in number, and looking through a library must not push the user's own out.
        let last = binary.opened.iter().rfind(|opened| opened.key == key).and_then(|it| it.document.as_ref());
        if last.is_some_and(|opened| tab.document().has_content_of(opened)) {
            tab.discard_draft();
        }
        let last_name = binary.name.rsplit('/').next().unwrap_or_default();
        let name = format!("{}.s", last_name.split('.').next().unwrap_or_default());
        self.replace(binary.side, File { name, ..File::of(text) }, None);
        let tab = &self.state.tab;
        let document = (tab.key() != key).then(|| tab.document().clone());
        binary.opened.push(Opened { kernel, key: tab.key().to_owned(), document });
        self.state.binary = Some(binary);
    }
}
