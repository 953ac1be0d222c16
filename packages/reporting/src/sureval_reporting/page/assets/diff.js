const MAX_DIFF_CELLS = 1_000_000;

// Two texts as lists of nodes, with the words that only one of them has marked.
function diffWords(oldText, newText) {
  const [a, b] = [oldText, newText].map((text) => text.match(/[\p{L}\p{N}_.]+|\s+|./gsu) ?? []);
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  let end = 0;
  while (end < Math.min(a.length, b.length) - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [keptA, keptB] = [a, b].map((words) => words.map((_, i) => i < start || i >= words.length - end));
  const [rows, columns] = [a.length - start - end, b.length - start - end];
  if (rows * columns <= MAX_DIFF_CELLS) {
    // Longest common subsequence of what lies between the shared start and end.
    const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
    const same = (i, j) => a[start + i] === b[start + j];
    for (let i = rows - 1; i >= 0; i--) {
      for (let j = columns - 1; j >= 0; j--) {
        longest[i][j] = same(i, j) ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < rows && j < columns; ) {
      if (same(i, j)) keptA[start + i++] = keptB[start + j++] = true;
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
  }
  return [markChanges(a, keptA, "del"), markChanges(b, keptB, "ins")];
}

function markChanges(words, kept, tag) {
  const runs = [];
  words.forEach((word, i) => {
    const changed = !kept[i] || (word === " " && kept[i - 1] === false && kept[i + 1] === false);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map((run) => (run.changed ? el(tag, run.text) : run.text));
}
