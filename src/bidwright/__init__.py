"""Bidwright: how much to bid within a budget. For which ad to show, see `bidwright.bandit`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bidwright.bidders.auto import Auto as Auto
    from bidwright.bidders.bslb import BSLB as BSLB
    from bidwright.bidders.drlb import DRLB as DRLB
    from bidwright.bidders.drlb import DRLBSettings as DRLBSettings
    from bidwright.bidders.equipping import equip as equip
    from bidwright.bidders.flb import FLB as FLB
    from bidwright.bidders.lp import LP as LP
    from bidwright.bidders.manual import CPC as CPC
    from bidwright.bidders.manual import CPM as CPM
    from bidwright.bidders.pid import PID as PID
    from bidwright.bidders.rlb import RLB as RLB
    from bidwright.bidders.targets import OCPC as OCPC
    from bidwright.bidders.targets import OCPM as OCPM
    from bidwright.errors import BidwrightError as BidwrightError
    from bidwright.evaluation.arena.lineup import Advertiser as Advertiser
    from bidwright.evaluation.arena.lineup import Lineup as Lineup
    from bidwright.evaluation.arena.running import arena as arena
    from bidwright.evaluation.backtesting import backtest as backtest
    from bidwright.evaluation.inspection.inspecting import inspect as inspect
    from bidwright.evaluation.model import Model as Model
    from bidwright.evaluation.model import load as load
    from bidwright.evaluation.results import Results as Results
    from bidwright.evaluation.training import train as train
    from bidwright.logs.auction_log import AuctionLog as AuctionLog
    from bidwright.logs.reading import read_log as read_log
    from bidwright.market.featured import simulate_features as simulate_features
    from bidwright.market.protocol import Bidder as Bidder
    from bidwright.market.protocol import Opening as Opening
    from bidwright.market.protocol import Orders as Orders
    from bidwright.market.protocol import Progress as Progress
    from bidwright.market.protocol import Training as Training
    from bidwright.market.replay import replay as replay
    from bidwright.market.synthetic import simulate as simulate
    from bidwright.market.terms import Terms as Terms
    from bidwright.report.backtest_page import write_report as write_report
    from bidwright.serve.exchange.rehearsal import rehearse as rehearse

# Each name is imported on first use, so that `--help` doesn't wait for Polars and Numba.
_HOMES = {
    "Auto": "bidders.auto",
    "BSLB": "bidders.bslb",
    "DRLB": "bidders.drlb",
    "DRLBSettings": "bidders.drlb",
    "FLB": "bidders.flb",
    "LP": "bidders.lp",
    "PID": "bidders.pid",
    "RLB": "bidders.rlb",
    "equip": "bidders.equipping",
    "CPM": "bidders.manual",
    "CPC": "bidders.manual",
    "OCPM": "bidders.targets",
    "OCPC": "bidders.targets",
    "BidwrightError": "errors",
    "arena": "evaluation.arena.running",
    "Advertiser": "evaluation.arena.lineup",
    "Lineup": "evaluation.arena.lineup",
    "backtest": "evaluation.backtesting",
    "inspect": "evaluation.inspection.inspecting",
    "Model": "evaluation.model",
    "load": "evaluation.model",
    "Results": "evaluation.results",
    "train": "evaluation.training",
    "AuctionLog": "logs.auction_log",
    "read_log": "logs.reading",
    "Bidder": "market.protocol",
    "Opening": "market.protocol",
    "Orders": "market.protocol",
    "Progress": "market.protocol",
    "Training": "market.protocol",
    "replay": "market.replay",
    "simulate": "market.synthetic",
    "simulate_features": "market.featured",
    "rehearse": "serve.exchange.rehearsal",
    "Terms": "market.terms",
    "write_report": "report.backtest_page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'bidwright' has no attribute {name!r}")
    return getattr(import_module(f"bidwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
