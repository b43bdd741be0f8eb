# Called by order.yaml. Its gateway turns the first iteration down.
description: Authorise and capture a payment
steps:
  - id: authorise
    run: echo "authorised in iteration $FLOWRUN_INSTANCE_ITERATION" >> "$BOOK"
  - id: capture
    run: |
      if [ "$FLOWRUN_INSTANCE_ITERATION" = 1 ]; then
        echo "message=the authorisation has expired" >> "$FLOWRUN_CONTROL"
        exit 75
      fi
      echo "paid" >> "$BOOK"
