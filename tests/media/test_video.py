import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tf_i2i.errors import UserError
from tf_i2i.media import map_video, plan_job

TIMES = [0, 40, 80, 300, 340, 900, 940]  # milliseconds, uneven
BT709 = {"colorspace": 1, "color_range": 1}
# Red (200, 30, 30) as Y, Cb, Cr, from each standard's luma weights.
RED = 200, 30, 30
RED_709, RED_601, RED_601_FULL = (73, 111, 203), (85, 103, 203), (81, 99, 213)


def film(path, planes, times=TIMES, sound=None, turn=None, tags=BT709, aspect=None, **options):
    """Writes the YCbCr 4:4:4 `planes` [3, H, W] losslessly at each time, with a second of 440 Hz."""
    with av.open(str(path), "w", **options) as output:
        output.metadata.update(location="+48.85+002.29/", title="SECRET")
        stream = output.add_stream("libx264", 25, {"qp": "0"}, time_base=Fraction(1, 1000), pix_fmt="yuv444p")
        stream.codec_context.height, stream.codec_context.width = planes.shape[1:]
        for name, value in (tags | ({"sample_aspect_ratio": aspect} if aspect else {})).items():
            setattr(stream.codec_context, name, value)
        if turn:
            stream.set_display_rotation(*turn)
        if sound:
            track = output.add_stream(sound, 16000, layout="mono")
            track.metadata["handler_name"] = "SECRET"
            tone = np.sin(np.arange(16000) * 2 * np.pi * 440 / 16000, dtype=np.float32)[None] / 2
            samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            samples.sample_rate, samples.pts, samples.time_base = 16000, 16 * times[0], Fraction(1, 16000)
            output.mux(track.encode(samples) + track.encode(None))
        for time in times:
            frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def flat(colour, height=16, width=32):
    return np.uint8(colour)[:, None, None] * np.ones((height, width), np.uint8)


def seen_and_written(source, destination):
    seen = []
    map_video(source, destination, lambda rgb: seen.append(rgb) or rgb)
    with av.open(str(destination)) as container:
        return seen, list(container.decode(video=0))


@pytest.mark.parametrize(
    ("name", "sound", "suffix", "codecs"),
    [
        ("in.mp4", "aac", ".mp4", ["h264", "aac"]),
        ("in.mov", "pcm_s16le", ".mov", ["h264", "aac"]),
        ("in.mkv", "flac", ".mkv", ["h264", "aac"]),
        ("in.mp4", "aac", ".webm", ["vp9", "opus"]),
        ("in.mkv", "libopus", ".webm", ["vp9", "opus"]),
    ],
)
def test_timing_and_sound_are_kept_and_metadata_is_not(tmp_path, name, sound, suffix, codecs):
    output = tmp_path / f"out:1{suffix}"
    _, frames = seen_and_written(film(tmp_path / name, flat(RED_709), sound=sound), output)
    assert_allclose([1000 * (frame.time - frames[0].time) for frame in frames], TIMES, atol=1)
    assert {frame.format.name for frame in frames} == {"yuv420p"}
    with av.open(str(output)) as container:
        assert [stream.codec_context.codec.canonical_name for stream in container.streams] == codecs
        assert "location" not in {key.lower() for key in container.metadata}
        rate, pieces = container.streams.audio[0].codec_context.rate, list(container.decode(audio=0))
    tone = np.concatenate([piece.to_ndarray()[0] for piece in pieces])
    assert len(tone) / rate == pytest.approx(1, abs=0.07)
    assert pieces[0].time == pytest.approx(frames[0].time, abs=0.03)
    assert np.abs(np.fft.rfft(tone)).argmax() * rate / len(tone) == pytest.approx(440, abs=2)
    data = output.read_bytes()
    assert b"SECRET" not in data
    assert suffix not in (".mp4", ".mov") or data.index(b"moov") < data.index(b"mdat")


def test_an_avi_with_its_coarse_clock(tmp_path):
    with av.open(str(tmp_path / "in.avi"), "w") as output:
        stream = output.add_stream("libx264", 25, width=32, height=16)
        track = output.add_stream("mp2", 48000, layout="mono", bit_rate=64000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), "s16", "mono")
        silence.sample_rate = 48000
        output.mux(track.encode(silence) + track.encode(None))
        for _ in range(25):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(flat(RED_709), "yuv444p")))
        output.mux(stream.encode(None))
    _, frames = seen_and_written(tmp_path / "in.avi", tmp_path / "out.mp4")
    assert_allclose(np.diff([frame.time for frame in frames[2:]]), [0.04] * 22)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert sum(piece.samples for piece in container.decode(audio=0)) == pytest.approx(48000, abs=2048)


def test_a_broadcast_that_starts_late_starts_at_zero(tmp_path):
    source = film(tmp_path / "in.mts", flat(RED_709), [5000 + time for time in TIMES], "aac", format="mpegts")
    _, frames = seen_and_written(source, tmp_path / "out.mp4")
    assert_allclose([1000 * frame.time for frame in frames], TIMES, atol=70)


@pytest.mark.parametrize(
    ("stored", "tags", "width"),
    [
        (RED_709, BT709, 32),
        (RED_601, {"colorspace": 6, "color_range": 1}, 32),
        (RED_601_FULL, {"colorspace": 5, "color_range": 2}, 32),
        (RED_601, {}, 32),
        (RED_709, {}, 1280),
    ],
)
def test_colours_follow_the_tags(tmp_path, stored, tags, width):
    source = film(tmp_path / "in.mp4", flat(stored, width=width), [0], tags=tags)
    (seen,), (frame,) = seen_and_written(source, tmp_path / "out.mp4")
    assert_allclose(seen[8, 8], RED, atol=2)
    assert_allclose([bytes(plane)[0] for plane in frame.planes], RED_709, atol=2)
    assert frame.colorspace == (2 if width == 1280 else 1)


@pytest.mark.parametrize(("transfer", "signal"), [(16, 0.38), (18, 0.38)])
def test_hdr_grey_becomes_sdr_grey(tmp_path, transfer, signal):
    # ITU-R BT.2408 puts an 18% grey card at 26 nits: 38% of the signal in both PQ and HLG.
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1}
    source = film(tmp_path / "in.mp4", flat((round(16 + 219 * signal), 128, 128)), [0], tags=tags)
    (seen,), (frame,) = seen_and_written(source, tmp_path / "out.mp4")
    assert_allclose(seen[8, 8], 255 * (1.055 * (26 / 203) ** (1 / 2.4) - 0.055), atol=3)
    assert (frame.color_trc, frame.color_primaries) == (1, 1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_turned_upright(tmp_path, degrees, mirrored):
    planes = flat((16, 128, 128))
    planes[0, :8, :8] = 235
    source = film(tmp_path / "in.mp4", planes, [0], turn=(degrees, mirrored))
    (seen,), (frame,) = seen_and_written(source, tmp_path / "out.mp4")
    expected = np.rot90(planes[0] > 100, degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.array_equal(seen[..., 0] > 100, expected)
    assert np.array_equal(frame.to_ndarray(format="gray") > 100, expected)
    assert frame.rotation == 0


def test_wide_pixels_stay_wide(tmp_path):
    map_video(
        film(tmp_path / "in.mp4", flat(RED_709), aspect=Fraction(4, 3)), tmp_path / "out.mp4", np.invert
    )
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize(("suffix", "size"), [(".mp4", (16, 22)), (".webm", (15, 21))])
def test_odd_sizes(tmp_path, suffix, size):
    seen, frames = seen_and_written(
        film(tmp_path / "in.mkv", flat(RED_709, 15, 21)), tmp_path / f"out{suffix}"
    )
    assert seen[0].shape == (15, 21, 3)
    assert (frames[0].height, frames[0].width) == size
    assert_allclose(frames[0].to_ndarray(format="rgb24")[-1, -1], RED, atol=5)


@pytest.mark.parametrize(("name", "options"), [("in.mp4", {"movflags": "+faststart"}), ("in.mkv", {})])
def test_a_cut_video_is_refused_before_the_work(tmp_path, noise, name, options):
    source = film(tmp_path / name, noise(3, 2, 2), range(0, 20000, 40), container_options=options)
    source.write_bytes(source.read_bytes()[:-2000])
    with pytest.raises(UserError, match="cut short"):
        map_video(source, tmp_path / "out.mp4", pytest.fail)


def broadcast(path, layout, start, format="mpegts"):
    with av.open(str(path), "w", format=format) as output:
        stream = output.add_stream("mpeg2video", 25, width=32, height=16)
        track = output.add_stream("ac3", 48000, layout=layout)
        for second in range(start, start + 2):
            silence = av.AudioFrame("fltp", layout, 48000)
            silence.sample_rate, silence.pts, silence.time_base = 48000, 48000 * second, Fraction(1, 48000)
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            output.mux(track.encode(silence))
            for index in range(25):
                frame = av.VideoFrame.from_ndarray(flat(RED_709), "yuv444p")
                frame.pts = 25 * second + index
                output.mux(stream.encode(frame))
        output.mux(stream.encode(None) + track.encode(None))
    return path.read_bytes()


def test_sound_may_change_its_channels_midway(tmp_path):
    source = tmp_path / "in.mts"
    source.write_bytes(broadcast(source, "stereo", 1) + broadcast(source, "5.1", 3))
    _, frames = seen_and_written(source, tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        seconds = sum(piece.samples for piece in container.decode(audio=0)) / 48000
    assert (len(frames), seconds) == (100, pytest.approx(4, abs=0.15))


def test_a_cut_avi_is_refused(tmp_path):
    source = tmp_path / "in.avi"
    whole = broadcast(source, "stereo", 0, "avi")
    assert len(seen_and_written(source, tmp_path / "whole.mp4")[0]) == 50
    source.write_bytes(whole[: len(whole) // 3])
    with pytest.raises(UserError, match="cut short"):
        map_video(source, tmp_path / "out.mp4", pytest.fail)


def test_an_interrupted_video_leaves_nothing(tmp_path):
    def interrupt(rgb):
        raise KeyboardInterrupt

    source = film(tmp_path / "in.mp4", flat(RED_709), sound="aac")
    with pytest.raises(KeyboardInterrupt):
        map_video(source, tmp_path / "out.mp4", interrupt)
    assert list(tmp_path.iterdir()) == [source]


def test_mistakes(tmp_path, monkeypatch):
    source = film(tmp_path / "in.mp4", flat(RED_709))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile in.mp4\n")
    with pytest.raises(UserError, match=r"list\.mp4"):
        plan_job(tmp_path / "list.mp4", tmp_path / "out.mp4")
    with pytest.raises(UserError, match="not a video format"):
        plan_job(source, tmp_path / "out.png")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UserError, match="'video' extra"):
        plan_job(source, tmp_path / "out.mp4")


def test_the_fields_of_interlaced_video_are_blended(tmp_path):
    combed = np.zeros((32, 32, 3), np.uint8)
    combed[::2] = 200
    with av.open(str(tmp_path / "tape.mp4"), "w") as output:
        stream = output.add_stream("libx264", 25, {"crf": "1", "flags": "+ildct"}, width=32, height=32)
        output.mux(stream.encode(av.VideoFrame.from_ndarray(combed, "rgb24")) + stream.encode(None))
    seen = []
    map_video(tmp_path / "tape.mp4", tmp_path / "out.mp4", lambda rgb: seen.append(rgb) or rgb)
    assert_allclose(seen[0], 100, atol=4)
