// Finds names by what is typed: "wood pick", "pick wood" and "cwp" all find craft-wood_pickaxe.

/** @param {string} text @returns {string[]} */
export const wordsOf = (text) => text.toLowerCase().match(/\p{L}+|\p{N}+/gu) ?? [];

// Scores a name: lower is better, and Infinity is no match. The shorter name wins a tie.
/** @param {string[]} typed @param {string[]} words */
export function distance(typed, words) {
  const misfit = typed.reduce((sum, part) => sum + misfitOf(part, words), 0);
  return misfit * 1000 + words.join(" ").length;
}

/** @param {string} part @param {string[]} words */
function misfitOf(part, words) {
  if (words.includes(part)) return 0;
  if (words.some((word) => word.startsWith(part))) return 1;
  if (isMadeOfBeginnings(part, words)) return 2;
  return words.some((word) => word.includes(part)) ? 3 : Infinity;
}

/** @param {string} part @param {string[]} words */
function isMadeOfBeginnings(part, words) {
  const reached = new Set([0]); // The lengths of the prefixes that the words so far can spell.
  for (const word of words) {
    for (const from of [...reached]) {
      for (let n = 0; n < word.length && word[n] === part[from + n]; n++) reached.add(from + n + 1);
    }
  }
  return reached.has(part.length);
}
