"""A video in, a video out: frame by frame, with its timing and sound."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tf_i2i.errors import UserError, import_extra
from tf_i2i.files import PathLike, atomic
from tf_i2i.media.colour import profile_from_codes, to_depth, to_srgb
from tf_i2i.media.formats import MAX_PIXELS, VIDEO_CONTAINERS
from tf_i2i.media.opening import Unreadable
from tf_i2i.media.picture import upright
from tf_i2i.media.progress import progress_bar
from tf_i2i.media.sound import SoundTrack, decode
from tf_i2i.media.writing import check_output

logger = logging.getLogger("tf_i2i")

# A playlist under a video's name could otherwise make FFmpeg open other files or addresses.
INPUT_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,ogg,asf",
    "protocol_whitelist": "file",
    "max_pixels": str(MAX_PIXELS),
}
# Without B-frames, packets leave in display order and uneven timing survives exactly.
H264 = "libx264", {"crf": "18", "preset": "veryfast", "bf": "0"}
VP9 = "libvpx-vp9", {"crf": "24", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
LENGTH_SLACK_SECONDS = 0.5
BT709, UNSPECIFIED, LIMITED_RANGE = 1, 2, 1  # FFmpeg's colour tags


@dataclass(frozen=True)
class Clip:
    """What must be known of a video before its first frame is written."""

    height: int  # as stored
    width: int
    orientation: int  # as in EXIF
    # Players take untagged HD for BT.709, and FFmpeg for BT.601. It is read as the former and left
    # untagged, so that each shows the result as it shows the source.
    untagged_hd: bool


def probe_video(path: Path) -> Clip:
    """Decodes the first frame only."""
    with _opened(path) as (container, stream):
        frame = next(chain.from_iterable(map(decode, container.demux(stream))), None)
        if frame is None:
            raise Unreadable(path, "it has no frames")
        is_hd = frame.width >= 1280 or frame.height > 576
        untagged = frame.colorspace == UNSPECIFIED and frame.format.name.startswith(("yuv4", "nv"))
        return Clip(frame.height, frame.width, _orientation(frame), is_hd and untagged)


def map_video(source: PathLike, destination: PathLike, function: Callable[[np.ndarray], np.ndarray]) -> None:
    """Writes `source` with `function` applied to each upright sRGB uint8 [H, W, 3] frame, in order."""
    source, destination = Path(source), Path(destination)
    check_output(destination, video=True)
    clip, frame_count = probe_video(source), _count_frames(source)
    kind = VIDEO_CONTAINERS[destination.suffix.lower()]
    options = {"movflags": "+faststart"} if kind in ("mp4", "mov") else {}
    import av

    with (
        _opened(source) as (container, stream),
        atomic(destination) as partial,
        av.open(str(partial.absolute()), "w", format=kind, container_options=options) as output,
        progress_bar("frames", frame_count) as advance,
    ):
        start = Fraction(max(container.start_time or 0, 0), av.time_base)
        frames = _FrameTrack(output, stream, clip, start, webm=kind == "webm")
        sounds = {
            sound.index: SoundTrack(output, sound, start, webm=kind == "webm")
            for sound in container.streams.audio
            if sound.codec_context is not None
        }
        for packet in container.demux(stream, *(container.streams[index] for index in sounds)):
            if packet.stream.index in sounds:
                sounds[packet.stream.index].add(packet)
                continue
            for frame in decode(packet):
                frames.add(function(frames.pixels(frame)), frame)
                advance()
        frames.finish()
        for sound in sounds.values():
            sound.finish()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its main video stream. FFmpeg's errors inside the block name the file."""
    av = import_extra("av", "video", "video")
    try:
        # An absolute path, as FFmpeg takes 'take:2.mp4' for an address.
        with av.open(str(path.absolute()), options=INPUT_OPTIONS) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise Unreadable(path, "it has no video track in a known format")
            yield container, stream
    except av.FFmpegError as error:
        raise UserError(f"cannot translate the video {path}: {error.strerror}") from error


def _count_frames(path: Path) -> int:
    """Also refuses a file that is cut short, which FFmpeg would pass as a shorter video."""
    with _opened(path) as (container, stream):
        count, end, torn = 0, 0.0, False
        for packet in container.demux():
            count += bool(packet.size) and packet.stream.index == stream.index
            torn |= packet.is_corrupt
            if (time := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((time + (packet.duration or 0)) * packet.time_base))
        # The other containers only estimate their length, and recordings in them may start mid-frame.
        states_length = container.format.name.startswith(("mov", "matroska"))
        short = states_length and (torn or end < (container.duration or 0) / 1e6 - LENGTH_SLACK_SECONDS)
        if container.format.name == "avi":  # which states its length in frames
            short = end < stream.frames * stream.time_base - LENGTH_SLACK_SECONDS
        if short:
            raise Unreadable(path, "the video is cut short")
    return count


def _orientation(frame: Any) -> int:
    """The EXIF orientation that equals the frame's display matrix."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return ((1, 4), (2, 3))[a < 0][d < 0]
    return ((5, 8), (6, 7))[c < 0][b < 0]


class _FrameTrack:
    """Turns decoded frames into pixels, and pixels into BT.709 4:2:0 frames at the same times."""

    def __init__(self, output: Any, source: Any, clip: Clip, start: Fraction, webm: bool) -> None:
        from av.video.reformatter import Interpolation, VideoReformatter

        turned = clip.orientation >= 5
        height, width = (clip.width, clip.height) if turned else (clip.height, clip.width)
        self.padding = (0, 0) if webm else (height % 2, width % 2)
        if any(self.padding):
            logger.warning("H.264 needs even sides: %dx%d gains a line; .webm keeps the size", width, height)
        codec, options = VP9 if webm else H264
        rate = source.guessed_rate or 25
        self.stream = output.add_stream(codec, rate, dict(options), time_base=source.time_base)
        encoder = self.stream.codec_context
        encoder.height, encoder.width = height + self.padding[0], width + self.padding[1]
        if aspect := source.sample_aspect_ratio:
            encoder.sample_aspect_ratio = 1 / aspect if turned else aspect
        if not clip.untagged_hd:
            encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
            encoder.color_range = LIMITED_RANGE

        self.output, self.clip, self.time_base = output, clip, source.time_base
        self.offset = round(start / source.time_base)
        self.is_avi = source.container.format.name == "avi"  # which stores decoding times only
        self.usual_duration = max(1, round(1 / (rate * source.time_base)))
        self.last_time: int | None = None
        self.durations: dict[int, int] = {}  # of the frames inside the encoder, by time
        self.to_rgb, self.to_yuv = VideoReformatter(), VideoReformatter()
        self.filter = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT

    def pixels(self, frame: Any) -> np.ndarray:
        """Upright sRGB uint8 [H, W, 3], always of the first frame's size."""
        profile = profile_from_codes(frame.color_primaries, frame.color_trc)
        rgb = self.to_rgb.reformat(
            frame,
            self.clip.width,
            self.clip.height,
            "rgb48le" if profile else "rgb24",
            src_colorspace=BT709 if self.clip.untagged_hd else None,
            interpolation=self.filter,
        ).to_ndarray()
        if frame.interlaced_frame:  # Alternate rows are a moment apart, and a model would paint the combing.
            from scipy.ndimage import convolve1d

            rgb = convolve1d(rgb, [0.25, 0.5, 0.25], axis=0, mode="mirror")
        return np.ascontiguousarray(upright(to_depth(to_srgb(rgb, profile), np.uint8), self.clip.orientation))

    def add(self, pixels: np.ndarray, original: Any) -> None:
        import av

        padded = np.pad(pixels, ((0, self.padding[0]), (0, self.padding[1]), (0, 0)), mode="edge")
        frame = self.to_yuv.reformat(
            av.VideoFrame.from_ndarray(padded, "rgb24"),
            format="yuv420p",
            dst_colorspace=BT709,
            dst_color_range=LIMITED_RANGE,
            interpolation=self.filter,
        )
        frame.pts, frame.time_base = self._time_of(original), self.time_base
        self.durations[frame.pts] = original.duration or self.usual_duration
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)

    def _time_of(self, frame: Any) -> int:
        """The frame's own time, unless that is missing or runs backwards."""
        stamp = frame.dts if self.is_avi else frame.best_effort_timestamp
        time = None if stamp is None else stamp - self.offset
        if self.last_time is not None and (time is None or time <= self.last_time):
            time = self.last_time + (self.usual_duration if time is None else 1)
        self.last_time = time or 0
        return self.last_time

    def _encode(self, frame: Any) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = self.durations.pop(packet.pts, self.usual_duration)
            self.output.mux(packet)
