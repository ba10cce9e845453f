// A decision tree of 7 rules, compiled by treecompile 0.1.0.

/**
 * Return the predicted 'churned'.
 *
 * The row's properties are named after the columns, and may be text or typed:
 *
 * - contract: monthly, one year or two years
 * - satisfaction: a number
 * - support_calls: a number
 * - autopay: true or false, in any usual spelling
 * - monthly_fee: a number
 * - joined: a date, as YYYY-MM-DD
 */
export function classify(row) {
  const contract = readText(row, "contract");
  if (contract === "one year" || contract === "two years") {
    if (readNumber(row, "satisfaction") <= 2) {
      return "yes"; // rule 1
    }
    return "no"; // rule 2
  }
  if (readNumber(row, "support_calls") > 3) {
    return "yes"; // rule 7
  }
  if (readBoolean(row, "autopay") !== false) {
    return "no"; // rule 6
  }
  if (readNumber(row, "monthly_fee") > 59.4) {
    return "yes"; // rule 5
  }
  if (readDate(row, "joined") >= 2024_01_05) {
    return "yes"; // rule 4
  }
  return "no"; // rule 3
}

const GAPS = new Set(["", "#N/A", "?", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"]);

// Stricter than Number(), which reads "0x10" as 16 and a tab as 0.
const NUMERAL = /^[ \t\r\n]*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?[ \t\r\n]*$/i;

/** A cell as a number. A missing one is NaN, which fails every comparison. */
function readNumber(row, name) {
  let number = row[name];
  if (typeof number !== "number" && typeof number !== "boolean") {
    const text = readText(row, name);
    if (GAPS.has(text) || /^[+-]?nan$/i.test(text)) number = NaN;
    else if (NUMERAL.test(text)) number = Number(text);
    else if (/^[+-]?inf(inity)?$/i.test(text)) number = text[0] === "-" ? -Infinity : Infinity;
    else throw new TypeError(`Column "${name}" needs a number, not "${text}".`);
  }
  return +number;
}

/** A cell's calendar day as the number YYYYMMDD. A missing one is NaN. */
function readDate(row, name) {
  const text = readText(row, name);
  if (GAPS.has(text)) return NaN;
  const [, year, month, day] = (/^(\d{4})-(\d\d)-(\d\d)(?:$|[T ])/.exec(text) ?? []).map(Number);
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1];
  if (year > 0 && day > 0 && day <= days) return year * 10000 + month * 100 + day;
  throw new TypeError(`Column "${name}" needs a date as the text YYYY-MM-DD, not "${text}".`);
}

/** A cell as true or false, or null if it is neither. */
function readBoolean(row, name) {
  const text = readText(row, name);
  const word = text.toLowerCase();
  if (["true", "t", "yes", "y", "1", "1.0"].includes(word)) return true;
  if (["false", "f", "no", "n", "0", "0.0"].includes(word)) return false;
  return null;
}

/** A cell as text without outer spaces. A gap (null, undefined or NaN) is empty. */
function readText(row, name) {
  if (!Object.hasOwn(row, name)) throw new TypeError(`The row has no column "${name}".`);
  const value = row[name] ?? "";
  const text = Number.isNaN(value) ? "" : String(value);
  let start = 0;
  let end = text.length;
  while (text[start] === " ") start++;
  while (end > start && text[end - 1] === " ") end--;
  return text.slice(start, end);
}
