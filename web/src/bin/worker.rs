//! Runs the engine away from the page's thread, so that the page outlives a hang or a panic in it.

use wavefence_web::protocol::Reply;
use wavefence_web::{Session, host};

fn main() {
    let mut session = Session::default();
    session.on_progress = Some(|progress| host::post(&<Reply>::Progress(progress)));
    session.clock = Some(js_sys::Date::now);
    host::serve(Reply::Ready, Reply::Failed, move |query| session.answer(query));
}
