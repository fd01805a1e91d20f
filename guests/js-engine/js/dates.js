// QuickJS turns a local time into UTC with the offset of the wrong moment, which is an hour off near
// a change of the clocks. This corrects each result of that conversion.

const { utcOffset, takeOffsetUsed } = import.meta;
const DAY_MS = 86_400_000;
const SETTERS = "FullYear Year Month Date Hours Minutes Seconds Milliseconds".split(" ");

/** QuickJS counts offsets in whole minutes. */
const millis = (seconds = 0) => Math.trunc(seconds / 60) * 60_000;

/** @param {number} time */
const offsetAt = (time) => millis(utcOffset(undefined, time));

/** @param {() => number} convert */
function corrected(convert) {
  takeOffsetUsed();
  const [time, used] = [convert(), takeOffsetUsed()];
  if (used === undefined || Number.isNaN(time)) return time;
  const local = time + millis(used);
  const [earlier, later] = [local - offsetAt(local - DAY_MS), local - offsetAt(local + DAY_MS)];
  // The standard takes the earlier offset for a time that occurs twice, or not at all.
  return earlier + offsetAt(earlier) !== local && later + offsetAt(later) === local ? later : earlier;
}

export function correctDates() {
  /** @type {any} */
  const { prototype, parse } = Date;
  for (const name of SETTERS.map((it) => `set${it}`)) {
    prototype[name] = new Proxy(prototype[name], {
      apply: (set, date, args) => date.setTime(corrected(() => set.apply(date, args))),
    });
  }
  Date.parse = (text) => corrected(() => parse(String(text)));
  globalThis.Date = prototype.constructor = new Proxy(Date, {
    construct(Native, args, Derived) {
      const mayBeLocal = args.length > 1 || typeof args[0] === "string";
      const convert = () => Reflect.construct(Native, args).getTime();
      return Reflect.construct(Native, mayBeLocal ? [corrected(convert)] : args, Derived);
    },
  });
}
