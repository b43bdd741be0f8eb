# Fetches an address and keeps the reply. The first attempt is made at once; if the service is
# down, the run is parked (exit 3) and `flowrun scheduler` makes the retries.
#
#   python3 -m http.server --bind 127.0.0.1 8000 &    # or any service of yours
#   flowrun run processes/web-service.yaml --set url=http://127.0.0.1:8000/
description: Call a web service, and leave its retries to the scheduler
inputs:
  url: {description: The address to fetch}
steps:
  - id: fetch
    http:
      url: ${{ inputs.url }}
      query: {run: "${{ run.id }}"}
    async: {feedback: true}
    timeout: 10s
    retry: {count: 8, interval: 30s, backoff: 2, max_interval: 10m, jitter: 0.2}
  - id: save
    stdin: ${{ steps.fetch.outputs.body }}
    run: |
      mkdir -p out
      cat > out/reply.txt
      echo "status ${{ steps.fetch.outputs.status }}, and the body is in out/reply.txt"
outputs:
  status: ${{ steps.fetch.outputs.status }}
