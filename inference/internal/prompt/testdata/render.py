"""Renders each template with each chat as Hugging Face's transformers does; null if it refuses."""
import datetime
import json
import sys

import jinja2.sandbox


def raise_exception(message):
    raise jinja2.TemplateError(message)


environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
environment.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
environment.globals.update(raise_exception=raise_exception, strftime_now=datetime.datetime.now().strftime)


def render(template, chat):
    messages = [{"role": message["Role"], "content": message["Content"]} for message in chat]
    try:
        return template.render(messages=messages, add_generation_prompt=True, bos_token="<s>", eos_token="</s>")
    except jinja2.TemplateError:
        return None


job = json.load(sys.stdin)
templates = {name: environment.from_string(source) for name, source in job["templates"].items()}
json.dump({name: [render(template, chat) for chat in job["chats"]] for name, template in templates.items()}, sys.stdout)
