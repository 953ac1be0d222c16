"""Terminal, HTML, Markdown and JUnit views of evaluation results."""
