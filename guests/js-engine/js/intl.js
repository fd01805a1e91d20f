// Enough of Intl for libraries to load, and for dates in any time zone. It has no locale's data, so
// it answers in American English, and `resolvedOptions` says so.

import { formatNumber } from "./numbers.js";

const LOCALE = "en-US";
const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** @typedef {Record<string, any>} Options */
/** @typedef {{ type: string, value: string }} Part */

class Service {
  /**
   * @param {unknown} [_locales]
   * @param {Options} options
   */
  constructor(_locales, options = {}) {
    /** @type {Options} */
    this.options = { ...options };
  }

  /** @param {string | string[]} locales */
  static supportedLocalesOf(locales = []) {
    return [locales].flat().filter((locale) => /^en(-US)?$/i.test(locale));
  }

  resolvedOptions() {
    return { ...this.options, locale: LOCALE };
  }
}

/** @type {(value: string) => Part} */
const literal = (value) => ({ type: "literal", value });

/** @type {(groups: Part[][], separator: string) => Part[]} */
const join = (groups, separator) =>
  groups.filter((it) => it.length).flatMap((it, index) => (index ? [literal(separator), ...it] : it));

/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "2-digit", month: "numeric", day: "numeric" },
};

class DateTimeFormat extends Service {
  /** @param {ConstructorParameters<typeof Service>} args */
  constructor(...args) {
    super(...args);
    const { dateStyle, timeStyle, timeZone } = this.options;
    if (timeZone !== undefined && import.meta.utcOffset(timeZone, 0) === undefined) {
      throw new RangeError(`Invalid time zone specified: ${timeZone}`);
    }
    const time = timeStyle && { hour: "numeric", minute: "2-digit", second: timeStyle !== "short" && "2-digit" };
    Object.assign(this.options, DATE_STYLES[dateStyle], time);
    if (!["weekday", "year", "month", "day", "hour", "minute", "second"].some((it) => this.options[it])) {
      Object.assign(this.options, { year: "numeric", month: "numeric", day: "numeric" });
    }
  }

  resolvedOptions() {
    const timeZone = this.options.timeZone ?? import.meta.timeZone;
    return { ...super.resolvedOptions(), calendar: "gregory", numberingSystem: "latn", timeZone };
  }

  /** @param {Date | number} [date] */
  format = (date) => this.formatToParts(date).reduce((text, part) => text + part.value, "");

  /** @param {Date | number} date */
  formatToParts(date = Date.now()) {
    const [{ options }, ms] = [this, Number(date)];
    if (!Number.isFinite(ms)) throw new RangeError("Invalid time value");
    const offset = import.meta.utcOffset(options.timeZone, ms) ?? 0;
    const local = new Date(ms + offset * 1000);
    /** @type {(type: string, value: number, style?: string) => Part[]} */
    const number = (type, value, style = options[type]) =>
      options[type] ? [{ type, value: style === "2-digit" ? `0${value}`.slice(-2) : `${value}` }] : [];
    /** @type {(type: string, word: string) => Part[]} */
    const name = (type, word) =>
      options[type] ? [{ type, value: word.slice(0, { short: 3, narrow: 1 }[String(options[type])]) }] : [];

    const [fullYear, month, hour] = [local.getUTCFullYear(), local.getUTCMonth(), local.getUTCHours()];
    const [year, day] = [number("year", fullYear > 0 ? fullYear : 1 - fullYear), number("day", local.getUTCDate())];
    const calendar = ["long", "short", "narrow"].includes(options.month)
      ? join([join([name("month", MONTHS[month]), day], " "), year], day.length ? ", " : " ")
      : join([number("month", month + 1), day, year], "/");
    const is12 = options.hour12 ?? !/^h2/.test(options.hourCycle);
    const hours = is12 ? number("hour", hour % 12 || 12) : number("hour", hour, "2-digit");
    const minutes = number("minute", local.getUTCMinutes(), "2-digit");
    const clock = join([hours, minutes, number("second", local.getUTCSeconds(), "2-digit")], ":");
    const period = is12 && options.hour ? [{ type: "dayPeriod", value: hour < 12 ? "AM" : "PM" }] : [];
    const zone = name("timeZoneName", "").map((part) => ({ ...part, value: zoneName(offset) }));
    const dated = join([calendar, name("era", fullYear > 0 ? "AD" : "BC")], " ");
    return join([name("weekday", WEEKDAYS[local.getUTCDay()]), dated, join([clock, period, zone], " ")], ", ");
  }
}

/** @param {number} offset */
function zoneName(offset) {
  const minutes = Math.floor(Math.abs(offset) / 60);
  const rest = minutes % 60 ? `:${String(minutes % 60).padStart(2, "0")}` : "";
  return offset ? `GMT${offset < 0 ? "-" : "+"}${Math.floor(minutes / 60)}${rest}` : "UTC";
}

class NumberFormat extends Service {
  /** @param {unknown} value */
  format = (value) => formatNumber(value, this.options);
}

class Collator extends Service {
  /** @type {(a: unknown, b: unknown) => number} */
  compare = (a, b) => {
    const { numeric, sensitivity = "variant" } = this.options;
    /** @type {Record<string, (text: string) => string>} */
    const levels = {
      base: (text) => text.replace(/\p{M}/gu, "").toLowerCase(),
      accent: (text) => text.toLowerCase(),
      case: (text) => text.replace(/\p{M}/gu, "").replace(/./gsu, (it) => (it === it.toLowerCase() ? "0" : "1")),
    };
    const texts = [a, b].map((it) => String(it).normalize("NFD"));
    const padded = numeric ? texts.map((it) => it.replace(/\d+/g, (digits) => digits.padStart(32, "0"))) : texts;
    for (const [level, key] of Object.entries(levels)) {
      const [one, other] = padded.map(key);
      if (one !== other && ["base", sensitivity].some((it) => it === level || it === "variant")) {
        return one < other ? -1 : 1;
      }
    }
    return 0;
  };
}

class PluralRules extends Service {
  /** @param {number} count */
  select(count) {
    if (this.options.type !== "ordinal") return count === 1 ? "one" : "other";
    return (Math.floor(count / 10) % 10 !== 1 && ["", "one", "two", "few"][count % 10]) || "other";
  }
}

class ListFormat extends Service {
  /** @param {Iterable<string>} list */
  format(list) {
    const [items, word] = [[...list], this.options.type === "disjunction" ? "or" : "and"];
    if (this.options.type === "unit") return items.join(", ");
    return items.length < 3 ? items.join(` ${word} `) : `${items.slice(0, -1).join(", ")}, ${word} ${items.at(-1)}`;
  }
}

/** @type {Record<string, RegExp>} */
const SEGMENTS = {
  grapheme: /\r\n|\p{RI}{2}|.(?:[\p{M}\p{Emoji_Modifier}\u{e0020}-\u{e007f}]|\u200d\p{Extended_Pictographic}?)*/gsu,
  word: /\p{Ideographic}|(?:(?!\p{Ideographic})[\p{L}\p{M}\p{N}_]|(?<=[\p{L}\p{N}])['’.](?=[\p{L}\p{N}]))+| +|\r\n|./gsu,
  sentence: /.+?(?:[.!?]["')]*\s+|[。！？\n]\s*|$)/gsu,
};

class Segmenter extends Service {
  /** @param {string} input */
  *segment(input) {
    const { granularity = "grapheme" } = this.options;
    for (const { 0: segment, index } of input.matchAll(SEGMENTS[granularity])) {
      yield { segment, index, input, ...(granularity === "word" && { isWordLike: /[\p{L}\p{N}]/u.test(segment) }) };
    }
  }
}

/**
 * The oldest of them can be called without `new`.
 * @param {typeof Service} service
 */
const callable = (service) => new Proxy(service, { apply: (_, __, args) => new service(...args) });

export const Intl = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  ListFormat,
  PluralRules,
  Segmenter,
  /** @param {string | string[]} locales */
  getCanonicalLocales: (locales = []) => [locales].flat(),
};

const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit", second: "2-digit" };

/**
 * Shows the `usual` fields, unless the options choose any of that kind.
 * @type {(usual: Options, styles: string[]) => (date: Date, locales: unknown, options: Options) => string}
 */
const dateWith = (usual, styles) => (date, locales, options) => {
  const chooses = [...Object.keys(usual), ...styles].some((it) => options[it]);
  return Number.isNaN(+date) ? "Invalid Date" : new DateTimeFormat(locales, chooses ? options : { ...usual, ...options }).format(date);
};

/**
 * What these methods do when they are given options.
 * @type {Record<string, (...args: any[]) => string | number>}
 */
export const localeMethods = {
  "Date.toLocaleString": dateWith({ ...DATE, ...TIME }, ["weekday", "dateStyle", "timeStyle"]),
  "Date.toLocaleDateString": dateWith(DATE, ["weekday", "dateStyle"]),
  "Date.toLocaleTimeString": dateWith(TIME, ["timeStyle"]),
  "Number.toLocaleString": (number, _, options) => formatNumber(number, options),
  "String.localeCompare": (one, other, locales, options) => new Collator(locales, options).compare(one, other),
};
