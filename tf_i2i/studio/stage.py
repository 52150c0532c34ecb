"""The half of the page that shows progress and results. Each method returns updates for its parts."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from tf_i2i.studio.job import Job, Result

Updates = dict[Any, Any]
HEIGHT = 560


class Stage:
    def __init__(self) -> None:
        self.blank = gr.HTML("<p>Your picture will appear here, before and after.</p>", elem_id="blank")
        self.slider = gr.ImageSlider(
            label="Before | after",
            interactive=False,
            buttons=["fullscreen"],
            max_height=HEIGHT,
            visible=False,
            elem_id="slider",
        )
        self.video = gr.Video(show_label=False, interactive=False, buttons=[], height=HEIGHT, visible=False)
        with gr.Row(elem_id="actions"):
            self.status = gr.HTML(scale=1, min_width=220, elem_id="status")
            button: dict[str, Any] = {"visible": False, "size": "md", "scale": 0, "min_width": 140}
            self.stop = gr.Button("Stop", **button)
            self.download_all = gr.DownloadButton(**button)
            self.download = gr.DownloadButton("Download", variant="primary", **button)
        self.gallery = gr.Gallery(
            show_label=False,
            interactive=False,
            columns=6,
            fit_columns=False,
            object_fit="cover",
            allow_preview=False,
            buttons=[],
            visible=False,
            elem_id="gallery",
        )
        self.parts = [self.blank, self.slider, self.video, self.status, self.stop]
        self.parts += [self.download_all, self.download, self.gallery]

    def refusal(self, problem: str) -> Updates:
        return {self.status: _problems([problem])}

    def working(self, job: Job) -> Updates:
        value = "" if job.share is None else f' value="{job.share:.3f}"'
        activity = "Stopping" if job.stopped.is_set() else job.activity
        return {
            self.status: f"<p>{escape(activity)}</p><progress{value}></progress>{_problems(job.problems)}",
            self.stop: gr.update(visible=True),
            self.download_all: gr.update(visible=False),
        }

    def painting(self, before: Path, so_far: Path) -> Updates:
        return self._show(self.slider, (before, so_far)) | {self.download: gr.update(visible=False)}

    def result(self, result: Result) -> Updates:
        download = {self.download: gr.update(value=result.file, visible=True)}
        if result.before is None:
            return self._show(self.video, result.file) | download
        return self._show(self.slider, (result.before, result.after)) | download

    def recalled(self, result: Result) -> Updates:
        return self.result(result) | {self.status: f"<p>{escape(result.file.name)}</p>"}

    def finished(self, job: Job) -> Updates:
        count = len(job.results)
        what = (
            job.results[0].file.name if len(job.sources) == count == 1 else f"{count} of {len(job.sources)}"
        )
        if job.stopped.is_set():
            summary = f"Stopped. Kept {what}." if count else "Stopped."
        else:
            summary = f"Done in {job.seconds:.1f} s: {what}" if count else ""
        # After a failure, an earlier result left on show would pass for this one.
        nothing = self._show(self.blank, self.blank.value) | {self.download: gr.update(visible=False)}
        return (self.result(job.results[-1]) if count else nothing) | {
            self.status: f"<p>{escape(summary)}</p>{_problems(job.problems)}",
            self.stop: gr.update(visible=False),
            self.download_all: gr.update(value=job.archive, label=f"Download all {count}", visible=count > 1),
        }

    def history(self, results: Sequence[Result]) -> Updates:
        pictures = [(result.after, result.file.name) for result in reversed(results)]
        return {self.gallery: gr.update(value=pictures, selected_index=None, visible=bool(pictures))}

    def _show(self, view: Any, value: Any) -> Updates:
        hidden = {other: gr.update(visible=False) for other in (self.blank, self.slider, self.video)}
        return hidden | {view: gr.update(value=value, visible=True)}


def _problems(problems: Sequence[str]) -> str:
    return "".join(f'<p class="problem" role="alert">{escape(problem)}</p>' for problem in problems)
