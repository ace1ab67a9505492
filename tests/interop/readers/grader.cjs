// Stands in for llm-rubric's model. Its reason is what it was asked.
module.exports = class {
  id() {
    return "grader";
  }

  async callApi(prompt) {
    const reason = JSON.parse(prompt).at(-1).content;
    return { output: JSON.stringify({ pass: true, score: 1, reason }) };
  }
};
