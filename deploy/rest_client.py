"""python deploy/rest_client.py photo.jpg painting.png"""

import base64
import json
import urllib.error
import urllib.parse
import urllib.request

from client import Inputs, main


def request(server: str, model: str, signature: str, inputs: Inputs) -> urllib.request.Request:
    instance = {name: {"b64": base64.b64encode(data).decode()} for name, data in inputs.items()}
    body = {"signature_name": signature, "instances": [instance]}
    url = f"{server}/v1/models/{urllib.parse.quote(model, safe='')}:predict"
    return urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})


def picture(response: bytes) -> bytes:
    """A lone output loses its name, and one whose name ends in _bytes comes in base64."""
    return base64.b64decode(json.loads(response)["predictions"][0]["b64"])


def predict(server: str, model: str, signature: str, inputs: Inputs) -> bytes:
    # A proxy in the environment would get the picture, even for a server on this computer.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request(server, model, signature, inputs), timeout=300) as response:
            return picture(response.read())
    except urllib.error.HTTPError as error:
        raise OSError(f"{error}: {error.read().decode(errors='replace')}") from error


if __name__ == "__main__":
    main(predict, "http://127.0.0.1:8501")
