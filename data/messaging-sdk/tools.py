"""The synthetic messaging service's tools. Messages m-1001, m-1002 and m-1003 each have a story."""

from typing import Annotated

from pydantic import Field

Message = Annotated[str, Field(description="消息 ID / which message to trace")]
User = Annotated[str, Field(description="用户 ID / whose device to look at")]
App = Annotated[str, Field(description="应用 ID / which app's settings to read")]

_DELIVERIES = {
    "m-1001": {"user_id": "u-2001", "app_id": "app-301", "state": "push failed", "error_code": 5102},
    "m-1002": {"user_id": "u-2002", "app_id": "app-302", "state": "never left the device", "error_code": 5300},
    "m-1003": {"user_id": "u-2003", "app_id": "app-302", "state": "delivered", "error_code": None},
}


def get_delivery(
    message_id: Message, hops: Annotated[bool, Field(description="Also list each server on its way")] = False
):
    """Read a message's delivery record. 查询消息的投递记录。"""
    return _DELIVERIES[message_id] | ({"hops": ["gateway", "router"]} if hops else {})


def get_connection(user_id: User):
    """Read whether a user's device is online, and its SDK version. 查询设备的连接状态。"""
    return {"online": user_id != "u-2001", "sdk": "4.2.1"}


def get_push_certificate(app_id: App):
    """Read an app's push certificate. 查询应用的推送证书。"""
    return {"certificate": "expired" if app_id == "app-301" else "valid"}


def get_webhook_log(app_id: App):
    """Read the webhook callbacks sent to an app's server. 查询回调日志。"""
    return {"last_callback": "refused by the customer's server" if app_id == "app-301" else "accepted"}


def resend(message_id: Message):
    """Resend it. 重发。"""
    return {"resent": message_id}
