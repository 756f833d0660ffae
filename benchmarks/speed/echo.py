"""The baseline of the serving benchmark: a FastAPI handler that only echoes a bid."""

from fastapi import FastAPI
from pydantic import BaseModel


class Impression(BaseModel):
    id: str
    bidfloor: float = 0


class Request(BaseModel):
    id: str
    imp: list[Impression]


app = FastAPI()


@app.get("/healthz")
async def health() -> None:
    pass


@app.post("/openrtb")
async def bid(request: Request) -> dict:
    return {"id": request.id, "seatbid": [{"bid": [{"id": "1", "impid": request.imp[0].id, "price": 1.0}]}]}
