import importlib
import pickle
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

from tf_i2i.cli.main import main
from tf_i2i.errors import UserError
from tf_i2i.models.stored import open_model
from tf_i2i.models.torch_files import read_state_dict
from tf_i2i.models.torch_import import import_checkpoint

torch = pytest.importorskip("torch")
peer = importlib.import_module("benchmarks.peers.cyclegan")


def generator(**options):
    torch.manual_seed(0)
    return peer.Generator(**{"channels": 4, "blocks": 2, **options}).eval()


def old_layout(network):
    """As the published files are: with running statistics at every norm."""
    state = network.state_dict()
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.InstanceNorm2d):
            state[f"{name}.running_mean"] = torch.randn(layer.num_features)
            state[f"{name}.running_var"] = torch.rand(layer.num_features)
            state[f"{name}.num_batches_tracked"] = torch.tensor(7)
    return state


@pytest.fixture
def checkpoint(tmp_path):
    path = tmp_path / "latest_net_G_A.pth"
    torch.save(generator().state_dict(), path)
    return path


@pytest.mark.parametrize(
    ("options", "state", "zipped"),
    [
        ({"blocks": 9}, lambda network: network.state_dict(), True),
        ({"channels": 3}, old_layout, False),
        ({}, lambda network: {f"_orig_mod.{k}": v for k, v in network.half().state_dict().items()}, True),
        ({"dropout": True}, lambda network: {f"module.{k}": v for k, v in old_layout(network).items()}, True),
    ],
)
def test_the_output_is_pytorchs(options, state, zipped, checkpoint, tmp_path):
    network = generator(**options)
    torch.save(state(network), checkpoint, _use_new_zipfile_serialization=zipped)
    import_checkpoint(checkpoint, tmp_path / "model")
    generators = open_model(tmp_path / "model").build().generators
    images = torch.rand(1, 3, 20, 28) * 2 - 1
    expected = network.float()(images).detach().permute(0, 2, 3, 1).numpy()
    assert list(generators) == ["a2b"]
    assert expected.std() > 0.1
    np.testing.assert_allclose(
        generators["a2b"](images.permute(0, 2, 3, 1).numpy()), expected, atol=0.1 / 127.5
    )


def test_the_peer_has_the_originals_keys():
    blocks = [f"{block}.conv_block.{place}" for block in range(10, 19) for place in (1, 5)]
    keys = [
        f"model.{layer}.{kind}" for layer in (1, 4, 7, *blocks, 19, 22, 26) for kind in ("weight", "bias")
    ]
    assert list(generator(blocks=9).state_dict()) == keys


def changed(added=(), removed=None):
    state = generator().state_dict() | dict(added)
    return {key: value for key, value in state.items() if key != removed}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: {"model.model.0.weight": torch.ones(4, 3, 4, 4)}, "a U-Net"),
        (lambda: peer.Discriminator(2).state_dict(), "a discriminator"),
        (lambda: changed({"model.2.weight": torch.ones(4)}), "batch norm or affine instance norm"),
        (lambda: changed(removed="model.1.bias"), "without instance norm"),
        (lambda: changed({"model.7.filt": torch.ones(8, 1, 3, 3)}), "CUT's generator"),
        (lambda: changed({"model.1.weight": torch.ones(4, 1, 7, 7)}), "from 1 channels to 3"),
        (lambda: changed({"model.19.weight": torch.ones(1, 4, 7, 7)}), "from 3 channels to 1"),
        (lambda: {k.replace("block.1", "block.0"): v for k, v in changed().items()}, "pad with zeros"),
        (lambda: generator(upsampling="nearest").state_dict(), "changed ResNet generator.*model.12.weight"),
        (lambda: changed({"attention.weight": torch.ones(2)}), "also has 'attention.weight'"),
        (lambda: changed({"model.4.bias": torch.full((8,), torch.nan)}), "not finite"),
        (lambda: torch.nn.Linear(2, 2).state_dict(), "unknown network, whose first key is 'weight'"),
        (lambda: {"epoch": 3, "G_A": changed()}, r"more than weights \(epoch, G_A\)"),
        (lambda: torch.ones(3), "not a state dict"),
        (generator, "holds Python objects"),
    ],
)
def test_anything_else_is_refused_by_name(state, message, checkpoint, tmp_path):
    torch.save(state(), checkpoint)
    with pytest.raises(UserError, match=message):
        import_checkpoint(checkpoint, tmp_path / "model")
    assert list(tmp_path.iterdir()) == [checkpoint]


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_the_file_does_not_run(zipped, checkpoint, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model.1.weight": Touches()}, checkpoint, _use_new_zipfile_serialization=zipped)
    with pytest.raises(UserError, match="could run code"):
        import_checkpoint(checkpoint, tmp_path / "model")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"<html>Not found</html>", lambda data: data[:-999]]
)
@pytest.mark.parametrize("zipped", [True, False])
def test_a_failed_download_is_refused(damage, zipped, checkpoint, tmp_path):
    torch.save(changed(), checkpoint, _use_new_zipfile_serialization=zipped)
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    with pytest.raises(UserError, match="cut short|damaged"):
        import_checkpoint(checkpoint, tmp_path / "model")


@pytest.mark.parametrize("zipped", [True, False])
def test_views_and_every_float_type_are_read_without_pytorch(zipped, checkpoint, monkeypatch):
    base = torch.rand(4, 6)
    state = {
        "turned": base.T,
        "part": base[1:, ::2],
        "scalar": torch.tensor(3),
        "free": torch.nn.Parameter(base),
    }
    state |= {str(dtype): base.to(dtype) for dtype in (torch.half, torch.bfloat16, torch.double)}
    torch.save(state, checkpoint, _use_new_zipfile_serialization=zipped)
    expected = {key: tensor.detach().float().numpy() for key, tensor in state.items()}
    monkeypatch.setitem(sys.modules, "torch", None)
    np.testing.assert_equal(read_state_dict(checkpoint), expected)


def write_as_in_2017(path, shape, strides):
    """PyTorch 0.1 on a GPU: `_rebuild_tensor`, and a view that starts at the second of seven floats."""

    class Tensor:
        def __reduce__(self):
            return torch._utils._rebuild_tensor, (..., 1, shape, strides)

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return ("storage", torch.FloatStorage, "7", "cuda:0", 7, ("8", 1, 6)) if value is ... else None

    with path.open("wb") as file:
        for value in torch.serialization.MAGIC_NUMBER, 1001, {}, {"weight": Tensor()}, ["7"]:
            Pickler(file, protocol=2).dump(value)
        file.write(struct.pack("<q7f", 7, *range(7)))


def test_the_oldest_tensors_are_read_and_stay_inside_their_storage(checkpoint):
    write_as_in_2017(checkpoint, (2, 2), (1, 2))
    np.testing.assert_equal(read_state_dict(checkpoint), {"weight": [[2, 4], [3, 5]]})
    for shape, strides in ((2, 2), (1, 9)), ((2, 2), (1, -9)), ((10**6, 10**6), (0, 0)):
        write_as_in_2017(checkpoint, shape, strides)
        with pytest.raises(UserError, match="not a PyTorch state dict"):
            read_state_dict(checkpoint)


def test_the_command_fills_an_empty_folder_and_never_overwrites(checkpoint, tmp_path, capsys):
    output, command = tmp_path / "model", ["import", f"--checkpoint={checkpoint}"]
    output.mkdir()
    assert main(command) == 2 and "import needs --output" in capsys.readouterr().err
    assert main([*command, f"--output={output}"]) == 0
    assert capsys.readouterr().out == f"{output}\n"

    weights = (output / "model.safetensors").read_bytes()
    torch.save(generator(channels=2).state_dict(), checkpoint)
    assert main([*command, f"--output={output}"]) == 2 and "is not empty" in capsys.readouterr().err
    assert (output / "model.safetensors").read_bytes() == weights
