"""The Gradio page: its controls, and what each of them does."""

import random
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from tf_i2i.errors import UserError
from tf_i2i.media import is_video
from tf_i2i.studio.desk import KEEP_SECONDS, Desk
from tf_i2i.studio.gate import MOST_UPLOAD_BYTES, TOO_LARGE
from tf_i2i.studio.job import Job, explain
from tf_i2i.studio.previews import preview_of
from tf_i2i.studio.stage import Stage, Updates

TITLE = "tf_i2i studio"
SEAL_RED = "#b5372a"
SWEEP_SECONDS = 3600
REFRESH_SECONDS = 0.4
DIRECTIONS = [("A → B", "a2b"), ("B → A", "b2a")]
SIZES = [("Automatic", -1), ("512 px", 512), ("1024 px", 1024), ("2048 px", 2048), ("Full size", 0)]
FORMATS = [("Same as the original", "same"), ("PNG", ".png"), ("JPEG", ".jpg"), ("WebP", ".webp")]
QUIETLY: dict[str, Any] = {"show_progress": "hidden", "concurrency_limit": None}


def build_app(desk: Desk) -> FastAPI:
    # The semibold file that Gradio ships lacks most letters.
    font = [gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"]
    theme = gr.themes.Base(primary_hue="red", neutral_hue="stone", radius_size="lg", font=font).set(
        color_accent=SEAL_RED,
        checkbox_background_color_selected=SEAL_RED,
        checkbox_border_color_selected=SEAL_RED,
        checkbox_label_background_fill="*neutral_100",
        body_background_fill="#f7f4ee",
        button_primary_background_fill=SEAL_RED,
        button_primary_background_fill_dark=SEAL_RED,
        button_primary_background_fill_hover="#992d22",
        button_primary_background_fill_hover_dark="#992d22",
        block_title_text_color="*body_text_color",
        block_title_text_weight="600",
        block_info_text_color="*neutral_500",
    )
    return gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        Page(desk).blocks,
        "/",
        theme=theme,
        css_paths=Path(__file__).with_name("page.css"),
        js=Path(__file__).with_name("page.js").read_text(encoding="utf-8"),
        footer_links=[],
        run_history=False,
        max_file_size=MOST_UPLOAD_BYTES,
    )


class Page:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        with gr.Blocks(
            title=TITLE, analytics_enabled=False, delete_cache=(SWEEP_SECONDS, KEEP_SECONDS)
        ) as self.blocks:
            gr.HTML(
                f"<h1>{TITLE}</h1><p>Drop in a photo, choose a style, take the picture. "
                "Your pictures stay on this computer.</p>",
                elem_id="heading",
            )
            with gr.Row():
                with gr.Column(scale=1, min_width=320):
                    self._lay_out_controls()
                with gr.Column(scale=2, min_width=320):
                    self.stage = Stage()
            self._connect()

    def _lay_out_controls(self) -> None:
        # A File hands over the upload untouched. An Image would decode it, and lose depth and profile.
        self.drop = gr.File(label="Pictures or videos", file_count="multiple", height=150, elem_id="drop")
        self.files = gr.State([])
        self.names = gr.HTML(_names([]), elem_id="names")
        titles = list(self.desk.shelf)
        self.model = gr.Radio(titles, value=titles[0], label="Style", elem_id="model")
        self.direction = gr.Radio(
            DIRECTIONS,
            value="a2b",
            label="Direction",
            info="A and B are the two kinds of picture that this model learnt from.",
            visible=False,
        )
        with gr.Row(visible=False) as self.style_row:
            self.style = gr.File(label="Style picture", height=150, min_width=180, scale=2, elem_id="style")
            self.style_preview = gr.Image(
                interactive=False, container=False, buttons=[], height=100, min_width=90, visible=False
            )
        with gr.Row(visible=False, elem_id="seed") as self.seed_row:
            # A Number would show "no seed" as 0, which is a seed.
            self.seed = gr.Textbox(label="Variation", placeholder="any number", max_lines=1, min_width=120)
            self.surprise = gr.Button("Surprise me", size="md", scale=0, min_width=130)
        self.go = gr.Button("Translate", variant="primary")
        with gr.Accordion("Size and format", open=False):
            self.size = gr.Radio(
                SIZES,
                value=-1,
                label="Working size",
                info="Smaller is quicker, with bolder strokes. The result has your picture's size.",
            )
            self.format = gr.Radio(FORMATS, value="same", label="Save pictures as")

    def _connect(self) -> None:
        choices = [self.files, self.model, self.direction, self.style, self.seed, self.size, self.format]
        work = {"inputs": choices, "outputs": self.stage.parts, "trigger_mode": "multiple", **QUIETLY}
        self.go.click(self.translate, **work)
        dropped = self.drop.upload(self.take, self.drop, [self.drop, self.files, self.names], **QUIETLY)
        surprised = self.surprise.click(lambda: str(random.randrange(10_000)), None, self.seed, **QUIETLY)
        for step in dropped, surprised:
            step.then(self.translate_if_quick, **work)
        changes = [self.model.change, self.direction.change, self.style.upload, self.seed.submit]
        changes += [self.size.change, self.format.change]
        gr.on(changes, self.translate_if_quick, **work)
        gr.on(
            [self.blocks.load, self.model.change, self.style.change],
            self.show_controls,
            [self.model, self.style],
            [self.direction, self.style_row, self.seed_row],
            trigger_mode="always_last",
            **QUIETLY,
        )
        self.style.change(self.show_style, self.style, [self.style_preview, self.stage.status], **QUIETLY)
        self.stage.gallery.select(self.select, None, self.stage.parts, **QUIETLY)
        self.stage.stop.click(self.stop, **QUIETLY)
        self.blocks.unload(self.stop)

    def take(self, uploads: list[str]) -> tuple[None, list[Path], str]:
        """Empties the drop zone, which takes no further drop while it lists files."""
        files = [Path(upload) for upload in uploads]
        return None, files, _names(files)

    def show_controls(self, title: str, style: str | None) -> list[Any]:
        backend = self.desk.shelf[title]
        takes_picture = backend.needs_style_pictures or backend.encodes_styles
        takes_seed = bool(backend.style_size) and not (takes_picture and style)
        return [
            gr.update(visible=shown) for shown in (len(backend.directions) > 1, takes_picture, takes_seed)
        ]

    def show_style(self, style: str | None) -> Updates:
        try:
            preview = preview_of(Path(style), self.desk.folder) if style else None
        except UserError as error:
            hidden = {self.style_preview: gr.update(visible=False)}
            return hidden | self.stage.refusal(explain(error, Path(style or "")))
        return {self.style_preview: gr.update(value=preview, visible=bool(preview))}

    def translate_if_quick(
        self, request: gr.Request, files: list[Path], title: str, *rest: Any
    ) -> Iterator[Any]:
        """One picture follows the controls at once. Long work waits for the button."""
        if len(files) == 1 and not is_video(files[0]) and not self.desk.shelf[title].needs_style_pictures:
            yield from self.translate(request, files, title, *rest)
        else:
            yield gr.skip()

    def translate(
        self,
        request: gr.Request,
        files: list[Path],
        title: str,
        direction: str,
        style: str | None,
        variation: str,
        size: int,
        suffix: str,
    ) -> Iterator[Updates]:
        backend, tab = self.desk.shelf[title], request.session_hash
        # Hidden controls keep their values, which this model must not get.
        style = style if backend.needs_style_pictures or backend.encodes_styles else None
        try:
            seed = _seed(variation or "") if backend.style_size and not style else None
            job = Job(
                backend,
                files,
                self.desk.folder,
                title if seed is None else f"{title} {seed}",
                "" if suffix == "same" else suffix,
                direction=direction if len(backend.directions) > 1 else None,
                style=Path(style) if style else None,
                style_seed=seed,
                max_side=None if size < 0 else size,
            )
        except UserError as error:
            yield self.stage.refusal(str(error))
            return
        self.desk.start(tab, job)
        yield self.stage.working(job)
        live, count = None, 0
        while not job.finished.wait(REFRESH_SECONDS) and self.desk.is_latest(tab, job):
            updates = self.stage.working(job)
            if len(job.results) > count:
                count = len(job.results)
                updates |= self.stage.result(job.results[count - 1]) | self.stage.history(
                    self.desk.results(tab)
                )
            if (newest := job.live) and newest != live:
                live = newest
                updates |= self.stage.painting(*live)
            yield updates
        if self.desk.is_latest(tab, job):
            yield self.stage.finished(job) | self.stage.history(self.desk.results(tab))
        else:
            yield gr.skip()

    def select(self, request: gr.Request, chosen: gr.SelectData) -> Updates:
        name = Path(chosen.value["image"]["path"]).name
        found = [result for result in self.desk.results(request.session_hash) if result.after.name == name]
        return self.stage.recalled(found[0]) if found else self.stage.refusal("That result has expired.")

    def stop(self, request: gr.Request) -> None:
        self.desk.stop(request.session_hash)


def _names(files: list[Path]) -> str:
    """The chosen files, and the notice that page.js shows."""
    listing = ", ".join(file.name for file in files[:3])
    listing += f" and {len(files) - 3} more" if len(files) > 3 else ""
    notice = f'<p id="too-large" class="problem" data-bytes="{MOST_UPLOAD_BYTES}" hidden>{TOO_LARGE}</p>'
    return f"{notice}<p>{escape(listing or 'Nothing chosen yet')}</p>"


def _seed(variation: str) -> int | None:
    if not (digits := variation.strip()):
        return None
    if not (digits.isdecimal() and len(digits) <= 10 and int(digits) < 2**32):
        raise UserError(f"The variation must be empty, or a whole number from 0 to {2**32 - 1}.")
    return int(digits)
