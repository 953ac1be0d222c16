  - type: rubric_judge
    criterion: correct
    provider: openai_compatible  # or openai or anthropic, without base_url
    base_url: http://127.0.0.1:8000/v1
    model: my-judge
    rubric_text: The output answers the input correctly and invents nothing.
