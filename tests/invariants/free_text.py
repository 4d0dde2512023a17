"""A writer and its judge, answered in this process, since real ones would be far slower than any other feature."""

import json
import math
from contextlib import nullcontext

from evenhand_engine.context import Reply
from tests.harness.endpoints import completion, predictions, rows_of

_SERVED = {"architecture": "endpoint", "uri": "http://model.invalid/predict", "requests": {"concurrency": 1}}


def judged_model(class_count, **judge):
    judge = _SERVED | {"protocol": "mlflow", "classes": list(range(class_count))} | judge
    return _SERVED | {"protocol": "openai", "prompt": "Describe this merit: {merit}", "judge": judge}


def _judge(text, class_count):
    odds = [math.exp(grade * float(text.split()[-1]) - grade * (grade - 1) / 4) for grade in range(class_count)]
    return [each / sum(odds) for each in odds]


def connect(model):
    def answer(body):
        request = json.loads(body)
        if model.prompt:
            reply = completion(f"The merit is {request['messages'][-1]['content'].split()[-1]}")
        else:
            reply = predictions(request, [_judge(text, len(model.classes)) for (text,) in rows_of(request)])
        return Reply(200, None, json.dumps(reply).encode())

    return nullcontext(answer)
