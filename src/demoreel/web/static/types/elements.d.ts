// The elements of both pages that are more than an HTMLElement, by id.

interface Elements {
  picture: HTMLCanvasElement;
  mask: HTMLImageElement;
  command: HTMLInputElement;
  search: HTMLInputElement;
  sensitivity: HTMLInputElement;
  quality: HTMLSelectElement;
  progress: HTMLProgressElement;

  where: HTMLInputElement;
  show: HTMLSelectElement;
  sort: HTMLSelectElement;
  speed: HTMLSelectElement;
  step: HTMLInputElement;
  "info-part": HTMLDetailsElement;
  prompt: HTMLDialogElement;
  "prompt-text": HTMLTextAreaElement;
  help: HTMLDialogElement;
  "takeover-link": HTMLAnchorElement;
  "audit-progress": HTMLProgressElement;
  "finding-kind": HTMLSelectElement;
  "finding-text": HTMLInputElement;
  "findings-tag": HTMLButtonElement;
  query: HTMLInputElement;
  "query-picture": HTMLInputElement;
  embedding: HTMLSelectElement;
  dots: HTMLCanvasElement;
  "map-tag": HTMLButtonElement;
  "object-save": HTMLButtonElement;
}

// A click: across and down, as shares of the picture, and whether that is part of the object.
type Spot = [x: number, y: number, isFor: boolean];

type ElementOf<Id> = Id extends keyof Elements ? Elements[Id] : HTMLElement;
