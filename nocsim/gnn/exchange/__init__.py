"""The exchange: which rows go between which tiles, and the messages that carry them."""

from nocsim.gnn.exchange.plan import ExchangePlan, Leg, plan_exchange

__all__ = ["ExchangePlan", "Leg", "plan_exchange"]
