# A remote LLM, since two cores cannot run the built-in one for five callers.
services:
  scripted:
    image: ${COMPOSE_PROJECT_NAME}:local
    pull_policy: never
    entrypoint:
      - python
      - -c
      - |
        from aiohttp import web
        from antiphon.testing.llm import ScriptedLlm

        app = web.Application()
        app.router.add_post("/v1/chat/completions", ScriptedLlm("It is mild and dry.").complete)
        web.run_app(app, port=8000)
