"use strict";

// The estimators' arithmetic, in their own order of operations, so that ties fall the same way.
// calculator_model.py describes the data. A row holds a number for each field; NaN is missing.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const argmax = (numbers) => numbers.indexOf(Math.max(...numbers));
const byOutput = (rows, combine) => rows[0].map((_, at) => combine(rows.map((row) => row[at])));
const mean = (numbers) => sum(numbers) / numbers.length;

function median(numbers) {
  const sorted = [...numbers].sort((a, b) => a - b);
  return mean(sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1));
}

function branchTaken(value, missing, test) {
  if (Number.isNaN(value)) return missing;
  if (typeof test === "number") return value > test ? 1 : 0;
  if (Array.isArray(test)) return test.filter((edge) => edge < value).length;
  return test[value] ?? missing;
}

function sumTrees({ nodes, answers }, roots, row) {
  const total = answers[0].map(() => 0);
  for (const root of roots) {
    const pending = [[root, 1]];
    while (pending.length) {
      const [index, share] = pending.pop();
      const node = nodes[index];
      if (typeof node === "number") {
        answers[node].forEach((answer, output) => (total[output] += share * answer));
        continue;
      }
      const [field, firstChild, missing, test] = node;
      const branch = branchTaken(row[field], missing, test);
      if (Array.isArray(branch)) {
        const whole = sum(branch);
        branch.forEach((weight, at) => pending.push([firstChild + at, (share * weight) / whole]));
      } else {
        pending.push([firstChild + branch, share]);
      }
    }
  }
  return total;
}

function meanTrees(trees, row, roots = trees.roots) {
  return sumTrees(trees, roots, row).map((total) => total / roots.length);
}

function decideByRisk({ positive, threshold }, probabilities) {
  return probabilities[positive] >= threshold ? positive : 1 - positive;
}

function answerByRisk(decision, score) {
  const { slope, intercept, positive } = decision;
  const risk = slope === null ? score : 1 / (1 + Math.exp(-(slope * score + intercept)));
  const probabilities = positive ? [1 - risk, risk] : [risk, 1 - risk];
  return { probabilities, decision: decideByRisk(decision, probabilities) };
}

const mostProbable = (probabilities) => ({ probabilities, decision: argmax(probabilities) });

// Each gives the probabilities, the decision and, if it is not the second class's probability,
// the score that calibration starts from.
const METHODS = {
  mean({ trees, multilabel }, row) {
    const probabilities = meanTrees(trees, row);
    if (!multilabel) return mostProbable(probabilities);
    return { probabilities, decision: probabilities.map((share) => (share >= 0.5 ? 1 : 0)) };
  },

  cart({ trees, decision, costs }, row) {
    const probabilities = meanTrees(trees, row);
    if (decision) return { probabilities, decision: decideByRisk(decision, probabilities) };
    return { probabilities, decision: argmax(probabilities.map((share, at) => share * costs[at])) };
  },

  improved({ trees, decision }, row) {
    const share = meanTrees(trees, row)[decision.positive];
    const logOdds = decision.slope * share + decision.intercept;
    return { ...answerByRisk(decision, share), score: decision.positive ? logOdds : -logOdds };
  },

  combined({ trees, sizes }, row) {
    const roots = [...trees.roots];
    const forests = sizes.map((size) => meanTrees(trees, row, roots.splice(0, size)));
    const means = byOutput(forests, mean);
    const ballots = means.map((_, at) => forests.filter((shares) => argmax(shares) === at).length);
    const most = Math.max(...ballots);
    return {
      probabilities: means.length === 2 ? byOutput(forests, median) : means,
      decision: argmax(means.map((share, at) => (ballots[at] === most ? share : -1))),
    };
  },

  boosted({ trees, weight }, row) {
    const votes = sumTrees(trees, trees.roots, row);
    const most = Math.max(...votes);
    const odds = votes.map((vote) => Math.exp(2 * vote - 2 * most));
    const whole = sum(odds);
    return { ...mostProbable(odds.map((part) => part / whole)), score: votes[1] / weight };
  },

  diagnostic({ inner, decision, fromProbability }, row) {
    const { probabilities, score = probabilities[1] } = predict(inner, row);
    if (fromProbability) return answerByRisk(decision, probabilities[decision.positive]);
    return answerByRisk(decision, decision.positive ? score : -score);
  },

  perLabel({ parts, multilabel }, row) {
    const answers = parts.map((part) => predict(part, row));
    const probabilities = answers.map((answer) => answer.probabilities[1]);
    if (multilabel) return { probabilities, decision: answers.map((answer) => answer.decision) };
    const scores = probabilities.map((score) => score + 2 ** -1022); // Every class may score 0.
    const whole = sum(scores);
    return mostProbable(scores.map((score) => score / whole));
  },
};

function predict(model, row) {
  return METHODS[model.kind](model, row);
}
