"""What `watch --listen` serves: the review page, the JSON API, `/healthz` and `/metrics`."""
