"""Twilio Agent Connect's ConversationRelay server. Arguments: port, auth token, gateway address."""

import asyncio
import sys

import httpx
from tac import TAC, TACConfig
from tac.channels.voice import VoiceChannel
from tac.server import TACFastAPIServer, TACServerConfig

port, token, gateway = sys.argv[1:]
tac = TAC(
    TACConfig(
        account_sid="AC" + "0" * 32,
        auth_token=token,
        api_key="SK" + "0" * 32,
        api_secret="made-up",
        phone_number="+15555550100",
        voice_public_domain=f"127.0.0.1:{port}",
    )
)
voice = VoiceChannel(tac)
interrupted = {}


async def count():
    for number in range(1, 11):
        yield f"{number} "
        await asyncio.sleep(0.2)


async def answer(line, session, _memory):
    call_sid = session.conversation_id
    if line == "Count.":
        return await voice.send_response(call_sid, count())
    if line == "Stop.":
        return f"You heard: {interrupted.get(call_sid)}"
    if line == "Who am I?":
        async with httpx.AsyncClient(trust_env=False) as client:
            reply = await client.post(
                f"http://{gateway}/tools/findCustomer", params={"call": call_sid}, json={}
            )
        return f"You are {reply.json()['name']}."
    return f"You said: {line}"


def note_interruption(session, interruption):
    interrupted[session.conversation_id] = interruption.utterance_until_interrupt


tac.on_message_ready(answer)
tac.on_interrupt(note_interruption)
config = TACServerConfig(host="127.0.0.1", port=int(port))
TACFastAPIServer(tac=tac, voice_channel=voice, config=config).start()
