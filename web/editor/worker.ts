// Starts the engine's worker. The first starts with the page, so that it loads while the app does.

interface Started {
  worker: Worker;
  /** What it has said before the app came to listen. */
  unheard: Event[];
  listener?: (event: Event) => void;
}

function start(): Started {
  // The build gives the worker's files names that change with their content, and writes the name here.
  const worker = new Worker(document.querySelector<HTMLMetaElement>("meta[name=worker]")?.content ?? "");
  const started: Started = { worker, unheard: [] };
  worker.onmessage = worker.onerror = (event: Event): void => {
    event.preventDefault();
    if (started.listener) started.listener(event);
    else started.unheard.push(event);
  };
  return started;
}

let first: Started | undefined = start();

/** `listener` is given each of its messages and errors. */
export function startWorker(listener: (event: Event) => void): Worker {
  const started = first ?? start();
  first = undefined;
  started.listener = listener;
  started.unheard.forEach(listener);
  return started.worker;
}
