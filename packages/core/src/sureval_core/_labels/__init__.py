"""People's labels on stored outputs, and the trust in evaluators that follows from them."""
