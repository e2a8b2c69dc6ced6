// Notes, for each frame that a page shows, the picture itself and the boxes painted on it.
// It watches the browser's own interfaces, and knows nothing of how the page works.

const BITS = 12; // as drawn by numbered.py
const waiting = new Set();
let boxes = [];

window.spy = {
  firstPictureMs: {},
  next: (camera, count) =>
    new Promise((resolve, reject) => {
      const waiter = { camera, count, seen: [], resolve };
      waiting.add(waiter);
      setTimeout(() => reject(new Error(`${waiter.seen.length} of ${count} frames`)), 90_000);
    }),
};

const roundRect = CanvasRenderingContext2D.prototype.roundRect;
CanvasRenderingContext2D.prototype.roundRect = function (x, y, w, h, ...rest) {
  const { width, height } = this.canvas;
  boxes.push([x / width, y / height, w / width, h / height]);
  return roundRect.call(this, x, y, w, h, ...rest);
};

const requestFrame = HTMLVideoElement.prototype.requestVideoFrameCallback;
HTMLVideoElement.prototype.requestVideoFrameCallback = function (callback) {
  return requestFrame.call(this, (now, metadata) => {
    const camera = this.closest("[data-camera]").dataset.camera;
    const waiters = [...waiting].filter((waiter) => waiter.camera === camera);
    const picture = waiters.length && capture(this);
    if (metadata.width > 2) spy.firstPictureMs[camera] ??= now; // an idle track gives 2 × 2
    boxes = [];
    callback(now, metadata);
    if (!picture) return;
    const frame = { ...read(picture), boxes: [...boxes], width: picture.displayWidth, time: Date.now() };
    picture.close();
    for (const waiter of waiters) {
      if (waiter.seen.push(frame) < waiter.count) continue;
      waiting.delete(waiter);
      waiter.resolve(waiter.seen);
    }
  });
};

function capture(video) {
  try {
    return new VideoFrame(video);
  } catch {
    return null; // the source was replaced after the callback was queued
  }
}

const thumbnail = new OffscreenCanvas(BITS * 8, 54).getContext("2d", { willReadFrequently: true });

function read(picture) {
  const { width, height } = thumbnail.canvas;
  thumbnail.drawImage(picture, 0, 0, width, height);
  const { data } = thumbnail.getImageData(0, 0, width, height);
  const grey = Array.from({ length: width * height }, (_, i) => data[4 * i + 1]);
  let number = 0;
  for (let bit = 0; bit < BITS; bit++) number |= (grey[4 * width + 8 * bit + 4] > 127) << bit;
  return spy.pictures ? { number, grey } : { number };
}
