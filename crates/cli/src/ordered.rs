//! Work on many items at once, with the results in the order of the items.

use std::sync::Mutex;
use std::sync::mpsc::sync_channel;
use std::thread;

/// How many items each thread may be ahead of the one whose results are being handed on.
const ITEMS_AHEAD: usize = 16;
/// How many results an item may have waiting. With the above, it bounds what is held at once.
const RESULTS_AHEAD: usize = 32;
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// `work` gives an item's results one by one, and `visit` gets them on the caller's thread.
pub fn for_each<I: Sync, R: Send>(
    items: &[I],
    threads: usize,
    work: impl Fn(&I, &mut dyn FnMut(R)) + Sync,
    mut visit: impl FnMut(&I, R),
) {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.iter().for_each(|item| work(item, &mut |result| visit(item, result)));
    }
    let (waiting, work) = (&Mutex::new(items.iter()), &work);
    let (queue, started) = sync_channel(threads * ITEMS_AHEAD);
    thread::scope(|scope| {
        for queue in vec![queue; threads] {
            // The lock is held until the item is in the queue, which keeps the queue in order.
            let start_next = move || {
                let (mut waiting, (sender, results)) = (waiting.lock().ok()?, sync_channel(RESULTS_AHEAD));
                let item = waiting.next()?;
                queue.send((item, results)).ok().map(|()| (item, sender))
            };
            let worker = move || {
                while let Some((item, sender)) = start_next() {
                    work(item, &mut |result| _ = sender.send(result));
                }
            };
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            builder.spawn_scoped(scope, worker).expect("the system starts a thread for each core");
        }
        for (item, results) in started {
            results.into_iter().for_each(|result| visit(item, result));
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_work_stays_near() {
        let (items, started): (Vec<usize>, _) = ((0..500).collect(), AtomicUsize::new(0));
        let results_of = |item: usize| (0..item * 7 % 90).map(move |part| (item, part));
        let work = |&item: &usize, emit: &mut dyn FnMut(_)| {
            started.fetch_max(item, Ordering::Relaxed);
            results_of(item).for_each(emit);
        };
        let mut seen = Vec::new();
        for_each(&items, 3, work, |&item, result| {
            assert!(started.load(Ordering::Relaxed) <= item + 3 * ITEMS_AHEAD);
            seen.push(result);
        });
        assert_eq!(seen, items.into_iter().flat_map(results_of).collect::<Vec<_>>());
    }
}
