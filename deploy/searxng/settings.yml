# The secret key comes from SEARXNG_SECRET.
use_default_settings: true
server:
  limiter: false # it would allow four JSON requests an hour
search:
  formats: [html, json] # JSON is refused unless it is listed
