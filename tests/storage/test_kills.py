from benchmarks import kills


def test_a_killed_process_loses_nothing():
    assert kills.campaign(10, seed=1) == dict.fromkeys(kills.PHASES, 2)
