# An order that meets three troubles and still ships: a payment that needs a second try, a courier
# that is down, and gift wrap that is sold out. Files in out/orders/ stand in for the other systems.
#
#   flowrun run processes/order.yaml
description: Fulfil an order, with a retried child, a fallback and a cancelled child
inputs:
  order: {type: int, default: 1001, description: The order's number}
  paper: {type: int, default: 0, description: Sheets of gift wrap in stock}
env:
  BOOK: out/orders/${{ inputs.order }}.txt
steps:
  - id: open
    run: |
      mkdir -p out/orders
      echo "opened" > "$BOOK"

  - id: pay
    call: parts/payment.yaml
    retry: {count: 2, interval: 200ms} # each retry starts the child from its top

  - id: wrap
    call: parts/gift-wrap.yaml
    with: {paper: "${{ inputs.paper }}"}
    retry: 2 # not used for a child that is cancelled
    on_cancel:
      - id: refund-wrap
        run: |
          echo "wrap refunded: ${{ error.message }}" >> "$BOOK"

  - id: ship
    run: |
      echo "message=the courier does not answer" >> "$FLOWRUN_CONTROL"
      exit 69
    catch:
      - id: post
        run: |
          echo "sent by post: ${{ error.message }}" >> "$BOOK"
finally:
  - id: close
    undoes: []
    run: |
      echo ${{ error == null ? 'closed' : 'needs attention' }} >> "$BOOK"
