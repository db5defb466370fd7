"""Reconciles invoices with payments, and totals what each customer still owes."""

from decimal import Decimal

from chrysaor import Job, agg, count


def invoice(row):
    yield row["invoice"], (row["customer"], Decimal(row["amount"]))


def payment(row):
    yield row["invoice"], ("", -Decimal(row["amount"]))


def reconcile(number, entries):
    customer, balance = next(entries)  # Inputs come in the job's order, so the invoice is first.
    for _, amount in entries:
        balance += amount
    if balance:
        count("unknown" if not customer else "underpaid" if balance > 0 else "overpaid")
        yield customer or "(no such invoice)", balance


job = Job(
    {"invoices": invoice, "payments": payment},
    format="csv",
    reducer=reconcile,
    output="csv",
    columns=["customer", "owes"],
).then(reducer=agg.sum)
