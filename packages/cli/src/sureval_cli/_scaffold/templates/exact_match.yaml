  - type: exact_match
    criterion: correct
    # field: label  # if the system returns an object, the key that holds its answer
    # casefold: true
