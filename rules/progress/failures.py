"""Tells one kind of failure from another."""

import errno
import json
from collections.abc import Iterator
from typing import Any

from ...state.records import Failure
from ..text import regex, word_set
from .recovery import unrecovered

__all__ = ["classify", "classify_text", "error_words", "has_error_status", "reports_failure", "unrecovered"]

_MAX_CAUSES = 8
_READ_CHARS = 2000
_MESSAGE_LINES, _MESSAGE_CHARS = 6, 1000
_ERRNO: dict[Failure, frozenset[str]] = {
    "permission": word_set("EACCES EPERM EROFS"),
    "not_found": word_set("ENOENT ENOTDIR"),
    "transient": word_set("EAGAIN EWOULDBLOCK EBUSY EINTR ETIMEDOUT ENETDOWN ENETUNREACH EHOSTUNREACH"),
}
# HTTP clients and drivers have their own hierarchies, which are known here by name.
_TYPE_NAMES: dict[Failure, str] = {
    "error": r"SSLError|Certificate|CertVerification",
    "permission": r"Permission|Forbidden|Unauthori[sz]ed|Authentication|AccessDenied",
    "not_found": r"NotFound|NoSuch|DoesNotExist|NotADirectory",
    "transient": r"Timeout|Connect(?:ion)?Error|NetworkError|RemoteProtocol|RateLimit|Throttl|Unavailable"
    r"|Transient|Temporary|Disconnected",
}
_STATUS = (
    r"(?i)(?:\bhttp(?:/[\d.]+)?(?: ?error)?|\bstatus(?:[ _]?code)?|\berror(?: code)?|\breturned"
    r"|状态码)\W{0,3}([45]\d\d)\b"
    r"|^\W*(?:\w+: )?([45]\d\d)(?:$|:| (?:client|server) error)"
)
_WORDING: dict[Failure, str] = {
    "permission": r"(?i)permission ?(?:denied|error)|access (?:is )?denied|forbidden"
    r"|not (?:permitted|authori[sz]ed)"
    r"|unauthori[sz]ed|\be(?:acces|perm)\b|(?:no|insufficient|have) (?:permission|privilege)|read-only file"
    r"|authentication failed|invalid (?:api.key|credentials)|权限|无权|拒绝访问|禁止访问|未授权",
    "not_found": r"(?i)not ?found|no such |does ?n[o']t exist|\benoent\b|(?:cannot|could ?n[o']t|can't) find"
    r"|不存在|找不到|未找到|没有那个|没有找到",
    "transient": r"(?i)timed? ?out(?![\w=]|['\"]| (?:must|should|value|argument|parameter|is ))|timeouterror"
    r"|temporar(?:y|ily) (?!file|dir|table)|transient|try again (?:later|in)|retry (?:later|after)"
    r"|rate.?limit"
    r"|too many (?:requests|connections)|connection ?(?:was )?"
    r"(?:reset|refused|aborted|closed|lost|error|failed)"
    r"|(?:service|server) (?:is )?(?:unavailable|busy)|overloaded|bad gateway|internal server error|deadlock"
    r"|network (?:error|is (?:unreachable|down))|database is locked|deadline exceeded"
    r"|\be(?:connreset|connrefused|timedout)"
    r"|超时|暂时|稍后[再重]试|繁忙|限流|过于频繁|连接(?:被?重置|被拒绝|失败|中断)|网络(?:错误|异常)"
    r"|服务不可用",
}
_EXIT_CODE = r"""(?ix) (?:^|[(\[<,;，（]\ ?|\.\ ) (?:(?:the\ )?(?:process|command|script)\ (?:'.{0,200}'\ )?)?
    (?:(?:failed|finished|exited|returned)\ (?:with\ )?)? (?:non-zero\ )?
    (?:exit(?:ed\ with)?[\ _]?(?:code|status)|exited\ with|return[\ _]?code|^exit(?==)|退出码|退出代码|返回码)
    [\ :=：>为]*(-?\d{1,3}) (?=\s*$|[)\]<,;:.，。）]|\ [(\[-]|\ std)"""
_ERROR_LINE = r"""(?x) \W{0,2}(?:
      (?i:(?:tool\ |http\ |api\ )?(?:error|fatal|exception|failed|failure))(?:\ \d+|\ ?\[\w+\])?\ ?[:：!\]]
        (?!\s*(?i:none|null|false|0|0?\.\d+%?)\s*$)
    | [\w.]*[a-zSO](?:Error|Exception)(?:[:(]|$) | Errno\ \d+
    | (?i:error\ (?:while|when|executing|calling|reading|fetching|running)
        |an\ (?:unexpected\ )?error\ occurred)
    | (?i:failed\ to\ (?!find)|(?:command|request|build|connection)\ (?:failed|timed\ out|refused))
    | (?i:permission\ denied|access\ denied|no\ such\ file\ or\ directory|file\ not\ found)
    | (?:HTTP(?:/[\d.]+)?\ [45]\d\d\b|[45]\d\d[ ]
        (?:Not\ Found|Forbidden|Unauthorized|Bad|Internal|Service|Too\ Many))
    | [a-z/][\w/-]*:\ (?!\d)[^\n]{0,200}?(?:Permission\ denied|No\ such\ file\ or\ directory
        |command\ not\ found
        |Operation\ not\ permitted|权限不够|没有那个文件或目录|未找到命令)\W*$
    | (?:错误|出错了?|异常|失败|报错)[:：] | (?:执行|调用|请求|读取|写入|连接|操作|命令执行)
        (?:失败|出错|超时)(?:[:：，。]|$)
    | 权限不足|权限被拒绝|拒绝访问 )"""
_LOG_LINE = r"\W?(?:\d{4}-\d\d|\d\d:\d\d|(?i:info|debug|warn|warning|error)\b)"
_ERROR_KEYS = word_set(
    "error errors message msg detail details code status status_code ok success type data result"
)
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_TELLING_LINE = r"(?i)error|fail|denied|not found|no such|fatal|exception|timed out|错误|失败"


def classify(error: BaseException) -> Failure:
    """Types, status codes and errno of the error and of its causes come before any wording."""
    causes = list(_causes(error))
    text = "\n".join(map(_message, causes))
    for cause in causes:
        if kind := _by_status(_status_of(cause)):
            return kind
        if kind := _by_type(cause):
            return "permission" if kind == "transient" and classify_text(text) == "permission" else kind
    return classify_text(text)


def classify_text(text: str) -> Failure:
    if len(text) > _READ_CHARS:
        text = text[: _READ_CHARS // 2] + "\n" + text[-_READ_CHARS // 2 :]
    worded = [kind for kind, wording in _WORDING.items() if regex(wording).search(text)]
    if worded and worded[0] != "transient":
        return worded[0]
    status = regex(_STATUS).search(text)
    return _by_status(status and int(status[1] or status[2])) or ("transient" if worded else "error")


def has_error_status(text: str) -> bool:
    """Whether a result is a JSON envelope that says the call failed, and not a record about a failure."""
    if not text.startswith("{") or len(text) > 100 * _MESSAGE_CHARS:
        return False
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    flagged = value.get("status") == "error" or value.get("success", value.get("ok")) is False
    explained = bool(value.get("error")) and isinstance(value["error"], str | dict)
    return value.get("isError") is True or ((flagged or explained) and value.keys() <= _ERROR_KEYS)


def reports_failure(text: str) -> bool:
    """Whether a tool returned an error instead of raising it. A text that mentions errors is not one."""
    text = text.strip()
    if text.startswith("{") and len(text) < 100 * _MESSAGE_CHARS:
        try:
            return _is_error_object(json.loads(text))
        except (ValueError, RecursionError):
            text = regex(r"^\{'(?:error'(?=: ')|(exit_code|returncode)')").sub(
                lambda key: key[1] or "error", text
            )
    first, last = text.partition("\n")[0][:_MESSAGE_CHARS], text.rpartition("\n")[2][-_MESSAGE_CHARS:]
    for line in (first, last):
        if code := regex(_EXIT_CODE).search(line.strip()):
            return int(code[1]) != 0
    if first.startswith("Traceback (most recent call last)"):
        return True
    if not regex(_ERROR_LINE).match(first):
        return False
    rest = text[: 10 * _MESSAGE_CHARS].splitlines()[1:]
    is_log = any(regex(_LOG_LINE).match(line) for line in rest)
    return not is_log and sum(line[:1] not in " \t" for line in rest) < _MESSAGE_LINES


def error_words(text: str, limit: int = 400) -> str:
    """An error in its own words: whole if it is short, else its first line and its last telling ones."""
    text = text.strip()
    if len(text) <= limit:
        return text
    first, *rest = (line.strip()[:limit] for line in text.splitlines() if line.strip())
    telling = [line[: limit // 2] for line in rest if regex(_TELLING_LINE).search(line)]
    return "\n".join([first, "...", *(telling or rest)[-2:]])


def _causes(error: BaseException) -> Iterator[BaseException]:
    cause: object = error
    for _ in range(_MAX_CAUSES):
        if not isinstance(cause, BaseException):
            return
        yield cause
        grouped = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else None
        cause = grouped or cause.__cause__ or getattr(cause, "reason", None)


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # a broken __str__ must not hide the error that it belongs to
        return ""


def _status_of(error: BaseException) -> int | None:
    for owner in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            value = getattr(owner, name, None)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return None


def _by_status(status: int | None) -> Failure | None:
    if not status:
        return None
    if status in (401, 403, 407):
        return "permission"
    if status in (404, 410):
        return "not_found"
    return "transient" if status in (408, 425, 429) or status >= 500 else "error"


def _by_type(error: BaseException) -> Failure | None:
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    for kind, wording in _TYPE_NAMES.items():
        if regex(wording).search(names) or code in _ERRNO.get(kind, ()):
            return kind
    return None


def _is_error_object(value: dict[str, Any]) -> bool:
    for key in _EXIT_KEYS:
        if isinstance(value.get(key), int):
            return bool(value[key])
    flagged = value.get("status") == "error" or value.get("success", value.get("ok")) is False
    if flagged and any(value.get(key) for key in ("error", "errors", "message", "msg", "reason")):
        return True
    # Beside other fields, a flag or an error alone may describe a record, such as a job that failed.
    failed = value.get("error") or flagged
    return bool(failed) and not isinstance(failed, float) and value.keys() <= _ERROR_KEYS
