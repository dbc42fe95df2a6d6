// From what was typed to a row for the model, with the notes that `arbordx predict` would give.

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$/;
const EITHER_WAY = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/; // 1,234 is about one, or about a thousand.
const OTHER_CATEGORY = "other";
const MOST_REMARKS = 3;

// Full-width digits and signs become plain ones. Not by NFKC, which would turn 10³ into 103.
function plainText(typed) {
  const narrow = (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0);
  return typed.trim().replace(/[\uff01-\uff5e]/g, narrow).replace(/[\u2212\u2013]/g, "-");
}

const numberIn = (text) => (NUMBER.test(text) ? Number(text.replace(",", ".")) : NaN);
const hasDecimalComma = (text) => text.includes(",") && NUMBER.test(text) && !EITHER_WAY.test(text);

function meansMissing(text, { usualMissing, statedMissing }) {
  const isStated = (token) => token === text.toLowerCase() || numberIn(token) === numberIn(text);
  return text === "" || usualMissing.includes(text) || statedMissing.some(isStated);
}

// A cell has a value, and may have a doubt (its kind and wording) or a comment on how it was read.
function readCategory(field, chosen) {
  if (chosen !== OTHER_CATEGORY) return { value: chosen === "" ? NaN : Number(chosen) };
  const remark = `${field.name} '${chosen}' was not seen in training, so counts as missing`;
  return { value: NaN, doubt: "unseen", remark };
}

function readNumber(field, text, commasInUse) {
  const doubtful = (value, doubt, verdict) => {
    return { value, doubt, remark: `${field.name} '${text}' ${verdict}` };
  };
  const value = numberIn(text);
  if (EITHER_WAY.test(text) && (text.includes(",") || commasInUse)) {
    const whole = text.replace(/[.,]/, "");
    return doubtful(NaN, "unreadable", `could be read in two ways: type ${text}0 or ${whole}`);
  }
  if (!Number.isFinite(value)) return doubtful(NaN, "unreadable", "is not a number");
  const [low, high] = field.limits;
  if (value < (low ?? -Infinity) || value > (high ?? Infinity)) {
    return doubtful(value, "far", `is far outside the training range (${field.span})`);
  }
  return { value, comment: text.includes(",") ? `read as ${value}` : null };
}

function readCells(typed, page) {
  const texts = typed.map(plainText);
  const commasInUse = texts.some(hasDecimalComma);
  return page.fields.map((field, at) => {
    if (field.categories) return readCategory(field, texts[at]);
    if (!meansMissing(texts[at], page)) return readNumber(field, texts[at], commasInUse);
    return { value: NaN, comment: texts[at] ? "read as missing" : null };
  });
}

function remarksOn(cells, doubt) {
  const remarks = cells.filter((cell) => cell.doubt === doubt).map((cell) => cell.remark);
  const rest = remarks.splice(MOST_REMARKS).length;
  return rest ? [...remarks, `likewise ${rest.toLocaleString("en")} more`] : remarks;
}

function assess(cells, { manyMissing }) {
  const unreadable = remarksOn(cells, "unreadable");
  if (unreadable.length) {
    return { scorable: false, notes: [`Not scored: ${unreadable[0]}`, ...unreadable.slice(1)] };
  }
  const notes = [...remarksOn(cells, "unseen"), ...remarksOn(cells, "far")];
  const missing = cells.filter((cell) => Number.isNaN(cell.value)).length;
  if (cells.length && missing === cells.length) {
    return { scorable: false, notes: ["Not scored: every feature is missing", ...notes] };
  }
  if (missing / cells.length >= manyMissing) {
    notes.push(`${missing} of ${cells.length} features are missing`);
  }
  return { scorable: true, notes };
}
