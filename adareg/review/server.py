"""The review's page, served to this machine's own browser and to no other site."""

import logging
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from flask import Flask, Response, abort, request
from threadpoolctl import threadpool_limits
from werkzeug.serving import make_server

from adareg.errors import InputError
from adareg.review.session import AlreadyAnsweredError, Session
from adareg.review.views import Views

HOST, USUAL_PORT = "127.0.0.1", 8765
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # The same port may show another run tomorrow.
}


def serve(session: Session, port: int | None) -> None:
    """Until it is interrupted. Without a `port`, it takes the usual one or any that is free."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with _listening(port) as listener:
        port = listener.getsockname()[1]
        server = make_server(HOST, port, app_for(session), threaded=True, fd=listener.fileno())
        print(f"Open http://{HOST}:{port}/ in your browser.", flush=True)
        print("Each answer is saved at once. Press Ctrl-C to stop.", file=sys.stderr)
        server.serve_forever()


def app_for(session: Session) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path="/page")
    # Another site can point a name of its own at this address, so the name is checked too.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    views, ranking = Views(session), ThreadPoolExecutor(1)
    threadpool_limits(1, "blas")  # So that a ranking leaves a core to the page.

    @app.before_request
    def refuse_other_sites() -> None:
        is_own = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        own_origin = f"http://{request.host}"
        if not is_own or request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "Type or paste this address into the browser's address bar.")

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    def refused(error: InputError) -> Any:
        return {"error": str(error)}, 409 if isinstance(error, AlreadyAnsweredError) else 400

    @app.errorhandler(OSError)
    def unsaved(error: OSError) -> Any:
        return {"error": f"That was not saved: {error}. Mend that, and answer again."}, 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/about")
    def about() -> Any:
        return views.about()

    @app.get("/api/rows")
    def rows() -> Any:
        return views.listing(request.args.to_dict())

    @app.post("/api/next")
    def next_row() -> Any:
        return views.step(_field("tab", str))

    @app.post("/api/answer")
    def answer() -> Any:
        given = _field("answers", list)
        if not all(isinstance(each, list) and len(each) == 3 for each in given):
            raise InputError("Each answer is a list of a row, an action and a label.")
        session.answer(_field("tab", str), given)
        ranking.submit(session.rerank)  # One that finds nothing new returns at once.
        return views.step(_field("tab", str))

    @app.post("/api/undo")
    def undo() -> Any:
        undone = session.undo(_field("tab", str))
        ranking.submit(session.rerank)
        return views.step(_field("tab", str)) | {"undone": undone}

    @app.get("/image/<int:row>")
    def image(row: int) -> Response:
        if views.images is None or row >= len(views.material.source.table):
            abort(404)
        side = {"side": 160} if "small" in request.args else {}
        return Response(views.images.png(row, **side), mimetype="image/png")

    return app


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"The request needs the field {name}.")
    return body[name]


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise InputError(f"--port {port} cannot be used ({error}). Give another.") from None
