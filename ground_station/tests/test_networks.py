import numpy as np
import pytest

from plumehound import networks
from plumehound.errors import InputError
from plumehound.networks import Network


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_saved_network_gives_what_torch_gave(tmp_path, activation):
    torch = pytest.importorskip("torch")
    between = torch.nn.ReLU() if activation == "relu" else torch.nn.Tanh()
    model, inputs = (
        torch.nn.Sequential(torch.nn.Linear(3, 8), between, torch.nn.Linear(8, 2)),
        torch.randn(5, 3),
    )
    Network.from_torch(model, activation, {"for": "a test"}).save(tmp_path / "net")
    network = Network.load(tmp_path / "net")
    assert network(inputs.numpy()) == pytest.approx(model(inputs).detach().numpy(), abs=1e-5)
    assert network.facts == {"for": "a test"}


def test_other_files_and_newer_formats_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "net.npz"
    path.write_text("time_s,x_m")
    with pytest.raises(InputError, match="not a trained network"):
        Network.load(path)
    Network([(np.eye(2), np.zeros(2))]).save(path)
    monkeypatch.setattr(networks, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="newer"):
        Network.load(path)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(networks, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install"):
        networks.require_learn("Training")
