// A zone's activity over time, as a slider whose value is a sequence number.

import { count, h, number, put, svg, time } from "./dom.js";

const percent = (fraction) => `${(fraction * 100).toFixed(3)}%`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** As much of a time as tells the axis's labels apart. */
function tick(milliseconds, span) {
  const [date, clock] = time(milliseconds, { exact: span < 10_000 }).split(" ");
  if (span > 5 * 86_400_000) return date;
  return span > 3_600_000 ? `${date.slice(5)} ${clock.slice(0, 5)}` : clock;
}

/** `onMove` takes a sequence number, and `onStep` takes 1 or -1, for the next or the previous commit. */
export function timeline({ onMove, onStep }) {
  const bars = svg("g", {});
  const thumb = svg("svg", { class: "thumb" }, svg("line", { y1: "0", y2: "100%" }), svg("circle", { r: "6" }));
  const hint = svg("text", { y: "-6" });
  const slider = h("div.slider", {
    role: "slider", tabindex: "0", "aria-label": "Point in history", onkeydown,
    onpointerdown(event) {
      if (event.button !== 0) return;
      slider.setPointerCapture(event.pointerId);
      follow(event);
    },
    onpointermove: follow,
    onpointerleave: () => put(hint),
    onlostpointercapture: () => draw(),
  }, svg("svg", { "aria-hidden": "true" }, bars, thumb, hint));
  const axis = h("div.axis", { "aria-hidden": "true" });
  let activity = { firstSequence: 0, lastSequence: 0, buckets: [] };
  let value = 0;
  let dragged; // Where the pointer left the thumb. It stays there for as long as that place means the same point.
  let dragging;

  const sequenceBefore = (index) => activity.buckets[index - 1]?.sequence ?? activity.firstSequence;
  const isDragging = () => dragging !== undefined && slider.hasPointerCapture(dragging);

  /** Within a bucket, events are taken to be evenly spread. */
  function sequenceAt(fraction) {
    const place = fraction * activity.buckets.length;
    const index = Math.min(Math.floor(place), activity.buckets.length - 1);
    const before = sequenceBefore(index);
    return before + Math.round((place - index) * (activity.buckets[index].sequence - before));
  }

  function fractionAt(sequence) {
    const { buckets, firstSequence, lastSequence } = activity;
    if (sequence >= lastSequence) return 1;
    if (sequence <= firstSequence) return 0;
    if (dragged !== undefined && sequenceAt(dragged) === sequence) return dragged;
    const index = buckets.findIndex((bucket) => bucket.sequence >= sequence);
    const before = sequenceBefore(index);
    return (index + (sequence - before) / (buckets[index].sequence - before)) / buckets.length;
  }

  function draw() {
    const fraction = isDragging() ? dragged : fractionAt(value);
    thumb.setAttribute("x", percent(fraction));
    [...bars.children].forEach((bar, index) =>
      bar.classList.toggle("later", index >= fraction * activity.buckets.length));
  }

  function follow(event) {
    const { buckets } = activity;
    if (!buckets.length) return;
    const box = slider.getBoundingClientRect();
    const fraction = clamp((event.clientX - box.left) / box.width, 0, 1);
    const bucket = buckets[Math.min(Math.floor(fraction * buckets.length), buckets.length - 1)];
    put(hint, `${time(bucket.start)} · ${count(bucket.eventCount, "event")}`);
    hint.setAttribute("x", percent(fraction));
    hint.setAttribute("text-anchor", fraction < 0.4 ? "start" : fraction > 0.6 ? "end" : "middle");
    if (!slider.hasPointerCapture(event.pointerId)) return;
    dragging = event.pointerId;
    dragged = fraction;
    move(sequenceAt(fraction));
  }

  function move(sequence) {
    const hasMoved = sequence !== value;
    value = sequence;
    draw();
    if (hasMoved) onMove(sequence);
  }

  function onkeydown(event) {
    const { buckets, firstSequence, lastSequence } = activity;
    if (event.altKey || event.ctrlKey || event.metaKey || !buckets.length) return;
    // A page is a tenth of the timeline, and passes over stretches in which nothing happened.
    const stops = buckets.filter((_, index) => (index + 1) % Math.ceil(buckets.length / 10) === 0)
      .map((bucket) => bucket.sequence);
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    const target = {
      Home: firstSequence,
      End: lastSequence,
      PageUp: stops.find((stop) => stop > value) ?? lastSequence,
      PageDown: stops.findLast((stop) => stop < value) ?? firstSequence,
    }[event.key];
    if (!direction && target === undefined) return;
    event.preventDefault();
    dragged = undefined;
    if (direction) return onStep(direction);
    value = target;
    draw();
    onMove(target);
  }

  return {
    element: h("div.timeline", slider, axis),

    setActivity(newActivity) {
      activity = newActivity;
      const { buckets, firstSequence, lastSequence } = activity;
      slider.setAttribute("aria-valuemin", firstSequence);
      slider.setAttribute("aria-valuemax", lastSequence);
      if (!buckets.length) dragged = undefined;
      // A short history has few buckets, which should still look like bars.
      const width = Math.min(0.76 / buckets.length, 0.02);
      const tallest = Math.max(1, ...buckets.map((bucket) => bucket.eventCount));
      put(bars, buckets.map(({ eventCount }, index) => {
        // The floor keeps a lone event visible beside a bulk import.
        const height = eventCount && 0.06 + (0.8 * eventCount) / tallest;
        return svg("rect", {
          x: percent((index + 0.5) / buckets.length - width / 2), width: percent(width),
          y: percent(1 - height), height: percent(height), rx: "1.5",
        });
      }));
      const start = buckets[0]?.start;
      const span = buckets.at(-1)?.end - start;
      const labels = span > 0 ? [0, 1, 2, 3, 4].map((step) => tick(start + (span * step) / 4, span))
        : [buckets.length ? time(start) : "No events to show"];
      put(axis, labels.map((label) => h("span", label)));
    },

    setValue(sequence) {
      slider.setAttribute("aria-valuenow", sequence);
      slider.setAttribute("aria-valuetext", `Event ${number(sequence)} of ${number(activity.lastSequence)}`);
      if (!isDragging()) value = sequence;
      draw();
    },
  };
}
