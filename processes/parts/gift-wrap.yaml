# Called by order.yaml. It cancels itself where trying again would not help.
description: Wrap an order
inputs:
  paper: {type: int, description: Sheets in stock}
steps:
  - id: sold-out
    if: inputs.paper == 0
    cancel: no paper left
  - id: fold
    run: echo "wrapped" >> "$BOOK"
