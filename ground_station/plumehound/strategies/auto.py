"""The default strategy: sweep until gas is met, home in on it, and confirm the source on the spot."""

import math

import numpy as np

from plumehound.belief import confirmation
from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.belief.coverage import Coverage
from plumehound.belief.particles import Cloud, systematic_resample, take
from plumehound.belief.timeline import Update
from plumehound.belief.traced import PARTICLES, TracedBelief
from plumehound.kernels import Array
from plumehound.records import Estimate
from plumehound.strategies.base import VISIT_M, Context, Strategy
from plumehound.strategies.homing import homing_targets
from plumehound.strategies.known_plume import KnownPlume
from plumehound.strategies.sweep import sweep_targets

_MEMORY_S = 120
_COLD_TRAIL_S = 60.0
_UNSEARCHED = 0.08
SW=np.array([.5,.3,.15,1.25,1.5,.25,.4,.35])
A_STATS=[0,0,0]
CT=np.array([1.3,.4,.4,3.,.6])
P=dict(air=6,look=40,proberad=6,probe=2.0,tight=.9,l0=1.0,l1=.07,lt=.3,nearw=.5,nearb=1.2,nearm=5,surprise=8,cold=11,pick=1.0,reopen=1,infl=1.1,floor=.7,gas=4,refute=2.5)
TUNE = np.array([1.3, 0.08, 0.5, 0.4, 1.0, 0.8])


def build(context: Context) -> Strategy:
    mission = context.mission
    if mission.plume and all(robot.sensor.kind == "hits" for robot in mission.robots.values()):
        return KnownPlume(context)
    return Auto(context)


class Auto:
    def __init__(self, context: Context) -> None:
        self._context = context
        mission = context.mission
        polygon = np.array(mission.area.polygon_m)
        kinds = [robot.sensor.kind for robot in mission.robots.values()]
        self._tracer = ev.Tracer(context.timeline, mission.area.bounds_m, kinds)
        self._coverage = Coverage(polygon, self._tracer.origin)
        self._belief = TracedBelief(self._tracer, polygon, mission.particles or PARTICLES, context.rng)
        self._tracking = False
        self._unexplained = self._clearness = 0.0
        self._whiff_s = -math.inf
        self._settled_at, self._settled_s = (0,0), 0.0
        self._floors = np.zeros(len(kinds))
        self._targets = context.timeline.positions.copy()

    def absorb(self, update: Update) -> None:
        if not (len(update.samples) or update.revised or update.rerun):
            return
        now_s, belief = self._context.timeline.now_s, self._belief
        rows = self._tracer.rows(update.samples, now_s)
        self._coverage.add(rows)
        self._floors[update.samples[:, 0]] = rows[:, ev.LOG_THRESHOLD]
        clearness = _clearness(rows)
        if clearness:
            self._whiff_s = now_s
            self._clearness += clearness
        if not self._tracking:
            if clearness or update.revised or update.rerun:
                self._pick_up_trail()
            return
        belief.add(self._weighted(rows), _MEMORY_S * len(self._floors))
        self._unexplained = 0.8 * self._unexplained + belief.surprise
        if update.revised:
            belief.rows = self._weighted(self._tracer.rows(self._tracer.recent(_MEMORY_S), now_s))
        if update.rerun or self._unexplained > P['surprise']:
            A_STATS[int(update.rerun)]+=1
            self._pick_up_trail()
        elif now_s - self._whiff_s > min(_COLD_TRAIL_S, P['cold'] * self._clearness):
            self._tracking = False
            if self._clearness > P['pick']+1: self._coverage.reopen(belief.cloud(), min(self._clearness/10,1)*P['reopen'])

    def _weighted(self, rows: Array) -> Array:
        x, y, radius = self._belief.summary
        d = np.hypot(rows[:, ev.PATH] - (x - self._tracer.origin[0]), rows[:, ev.PATH+1] - (y - self._tracer.origin[1]))
        rows[:, ev.WEIGHT] *= 1 + np.where(rows[:, ev.IS_WHIFF] > 0, P['nearw'], P['nearb']) / (1 + (d / P['nearm']) ** 4)
        return rows

    def _pick_up_trail(self) -> None:
        now_s = self._context.timeline.now_s
        rows = self._tracer.rows(self._tracer.recent(_MEMORY_S if self._tracking else 20), now_s)
        self._clearness = _clearness(rows)
        self._tracking = self._clearness > P['pick']
        self._unexplained = 0.0
        if self._tracking:
            A_STATS[2]+=1
            self._belief.fit(rows)
            self._whiff_s = now_s + float(rows[rows[:, ev.IS_WHIFF] > 0, ev.AGE_KEY].max())

    def targets(self, active: Array) -> Array:
        timeline, navigator, tracer = self._context.timeline, self._context.navigator, self._tracer
        if self._tracking:
            forecast = tracer.forecast()
            targets = homing_targets(
                self._belief.particles, self._belief.weights, forecast, self._floors,
                timeline.positions, navigator.speeds, active, navigator.walls, tracer.origin,
                self._context.rng.random(), TUNE,
            )
            x, y, radius = self._belief.summary
            if math.dist(self._settled_at, (x, y)) > 1.0:
                self._settled_at, self._settled_s = (x, y), timeline.now_s
            if radius < (P['proberad'] if active.sum() > 1 else 2.0):
                _, gas, evidence = self._inspect()
                if evidence <= P['refute'] and (active.sum() > 1 or (gas > P['gas'] and (timeline.now_s - self._settled_s) % 16 < 9)):
                    probe = np.array([x, y]) + P['probe'] * forecast[ev.PATH + ev.LEG_DX : ev.PATH + ev.LEG_DY + 1]
                    distances = np.hypot(*(timeline.positions - probe).T)
                    robot = np.argmin(np.where(active, distances, np.inf))
                    if distances[robot] < 8: targets[robot] = probe
            return targets
        SW[1] = P['l1'] + P['l0'] * math.exp(-(timeline.elapsed_s * navigator.speeds.max() / (P['lt'] * 2 * tracer.half_size.max())) ** 2)
        east, north = timeline.wind(20)
        angle = math.atan2(-north, -east)
        self._targets = sweep_targets(
            self._coverage.cells, self._coverage.missed, timeline.positions, active, self._targets,
            (math.cos(angle), math.sin(angle)), navigator.walls, tracer.origin,
            2 * float(tracer.half_size.max()), SW,
        )  # fmt: skip
        return self._targets

    def estimate(self) -> Estimate:
        if not self._tracking:
            covered = self._coverage.unsearched() < _UNSEARCHED
            return Estimate("no_source" if covered else "uncertain", *self._coverage.summary())
        x, y, radius = self._belief.summary
        radius = math.hypot(P['infl'] * radius, P['floor'])
        confirm = self._context.mission.confirm_radius_m
        if radius > P['tight'] * confirm:
            return Estimate("uncertain", x, y, radius)
        nearest, gas, evidence = self._inspect()
        self.debug = (radius, evidence, gas, self._context.timeline.now_s - self._settled_s)
        found = (self._context.timeline.now_s - self._settled_s) * max(math.hypot(*self._context.timeline.wind(8)),.2) >= P['air'] and nearest <= VISIT_M - ev.PEAK_M and gas > P['gas'] and (evidence > P['refute'] or (evidence > 0 and self._context.timeline.now_s - self._settled_s > 40))
        return Estimate("found" if found else "uncertain", x, y, radius)

    def _inspect(self):
        belief = self._belief
        x, y = belief.summary[:2] - self._tracer.origin
        return confirmation.inspect(belief.rows[-int(P['look']) * len(self._floors):], x, y, float(belief.weights @ belief.particles[lk.GAIN]), CT)

    def cloud(self) -> Cloud:
        return self._belief.cloud() if self._tracking else self._coverage.cloud()


def _clearness(rows: Array) -> float:
    whiffs = rows[rows[:, ev.IS_WHIFF] > 0]
    return float((0.4 + np.maximum(whiffs[:, ev.LOG_VALUE] - whiffs[:, ev.LOG_THRESHOLD], 0)).sum())
