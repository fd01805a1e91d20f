// Numbers as `Intl.NumberFormat` writes them in American English.

const SYMBOLS = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", CNY: "CN¥", KRW: "₩", INR: "₹" };
const WITHOUT_CENTS = ["JPY", "KRW", "VND", "CLP", "ISK"];
const SCALES = { short: ["", "K", "M", "B", "T"], long: ["", " thousand", " million", " billion", " trillion"] };

/**
 * The digits of a decimal, and how many of them are before the point.
 * @typedef {{ digits: string, point: number }} Decimal
 */

/**
 * Starts from the shortest text of a number, so that 1.255 is not taken for 1.25499….
 * @type {(text: string, shift: number) => Decimal}
 */
function decimalOf(text, shift) {
  const [mantissa, exponent = 0] = text.split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  return { digits, point: digits ? digits.length - fraction.length + Number(exponent) + shift : 1 };
}

/**
 * Rounds a half away from zero.
 * @type {(decimal: Decimal, places: number) => Decimal}
 */
function round({ digits, point }, places) {
  const kept = point + places;
  if (kept >= digits.length) return { digits, point };
  const rounded = BigInt(digits.slice(0, Math.max(kept, 0))) + BigInt(digits[kept] >= "5");
  return decimalOf(String(rounded), -places);
}

/** @type {(value: unknown, options: Record<string, any>) => string} */
export function formatNumber(value, options) {
  const { style = "decimal", notation = "standard", signDisplay = "auto", useGrouping } = options;
  const { minimumFractionDigits: fewest, maximumFractionDigits: most, maximumSignificantDigits } = options;
  if (style === "unit" || !["standard", "compact"].includes(notation) || options.roundingMode) {
    throw new RangeError("this NumberFormat has no units, scientific notation or rounding modes");
  }
  const number = typeof value === "bigint" ? value : Number(value);
  const [currency, isCompact] = [String(options.currency).toUpperCase(), notation === "compact"];
  const usual = isCompact ? 0 : { currency: WITHOUT_CENTS.includes(currency) ? 0 : 2, percent: 0 }[String(style)];
  /** @type {(decimal: Decimal) => Decimal} */
  const rounded = (decimal) => {
    if (maximumSignificantDigits) return round(decimal, maximumSignificantDigits - decimal.point);
    const places = isCompact ? Math.max(0, 2 - decimal.point) : (usual ?? 3);
    return round(decimal, most ?? Math.max(fewest ?? 0, places));
  };

  const magnitude = String(number).replace("-", "");
  const special = { NaN: "NaN", Infinity: "∞" }[magnitude];
  const exact = decimalOf(special ? "1" : magnitude, style === "percent" ? 2 : 0);
  const scales = !isCompact ? [""] : SCALES[options.compactDisplay === "long" ? "long" : "short"];
  const scaled = scales.map((_, step) => rounded({ ...exact, point: exact.point - 3 * step }));
  const scale = scaled.findIndex((it, step) => it.point <= 3 || step === scales.length - 1);
  const { digits, point } = scaled[scale];
  const whole = digits.slice(0, Math.max(point, 0)).padEnd(point, "0").padStart(options.minimumIntegerDigits ?? 1, "0");
  const least = maximumSignificantDigits ? 0 : (fewest ?? Math.min(usual ?? 0, most ?? Infinity));
  const fraction = ("0".repeat(Math.max(-point, 0)) + digits.slice(Math.max(point, 0))).replace(/0+$/, "").padEnd(least, "0");
  const grouped = useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",");

  const text = special ?? `${grouped}${fraction && `.${fraction}`}${scales[scale]}`;
  const plus = signDisplay === "always" || (signDisplay === "exceptZero" && digits) ? "+" : "";
  const sign = signDisplay === "never" ? "" : number < 0 ? "-" : plus;
  const symbol = /** @type {Record<string, string>} */ (SYMBOLS)[currency] ?? `${currency}\xa0`;
  return `${sign}${style === "currency" ? symbol : ""}${text}${style === "percent" ? "%" : ""}`;
}
