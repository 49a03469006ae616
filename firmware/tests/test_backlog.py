import pytest

from houndbot.backlog import Backlog


def filled(folder, count, capacity=9000):
    backlog = Backlog(str(folder), 7, capacity)
    for seq in range(1, count + 1):
        backlog.add((seq, 1.0, 2.0, 0.5, *((None, None) if seq % 2 else (3.0, 90.0))))
        backlog.save()
    return backlog


def drained(backlog):
    rows = {}
    for _ in range(2000):
        if batch := backlog.oldest():
            boot, first, part = batch
            rows |= dict(enumerate(part, first))
            backlog.acknowledge(boot, first + len(part) - 1)
    assert backlog.count() == 0
    return rows


def test_thirty_minutes_survive_a_reset_in_256_kb(tmp_path):
    assert filled(tmp_path, 9000).refused == 0
    assert len(list(tmp_path.iterdir())) * 4 <= 256
    rows = drained(Backlog(str(tmp_path), 8, 9000))
    assert [row[0] for row in rows.values()] == list(rows) == list(range(1, 9001))
    assert (rows[1], rows[2]) == ((1, 1.0, 2.0, 0.5, None, None), (2, 1.0, 2.0, 0.5, 3.0, 90.0))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept_bytes", [0, 5, 28, 100, 139])
def test_a_torn_write_costs_only_the_torn_record(tmp_path, kept_bytes):
    filled(tmp_path, 5)
    (segment,) = tmp_path.iterdir()
    segment.write_bytes(segment.read_bytes()[:kept_bytes])
    assert list(drained(Backlog(str(tmp_path), 8, 9000))) == list(range(1, kept_bytes // 28 + 1))
    assert not list(tmp_path.iterdir())


def test_a_damaged_record_is_skipped(tmp_path):
    filled(tmp_path, 5)
    (segment,) = tmp_path.iterdir()
    data = bytearray(segment.read_bytes())
    data[60] ^= 1
    segment.write_bytes(data)
    assert list(drained(Backlog(str(tmp_path), 8, 9000))) == [1, 2, 4, 5]


def test_a_full_backlog_keeps_its_oldest_readings(tmp_path):
    backlog = filled(tmp_path, 300, capacity=100)
    assert list(drained(backlog)) == list(range(1, 301 - backlog.refused))
    assert 0 < backlog.refused <= 200


def test_a_failing_flash_loses_nothing_that_ram_holds(tmp_path):
    folder = tmp_path / "flash"
    folder.mkdir()
    backlog = Backlog(str(folder), 7, 9000)
    folder.rmdir()
    for seq in range(1, 21):
        backlog.add((seq, 0.0, 0.0, 0.0, None, None))
        backlog.save()
    assert list(drained(backlog)) == list(range(1, 21))
