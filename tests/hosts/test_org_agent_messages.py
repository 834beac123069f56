"""The Lisp host's messages, against SBCL's own reader and printer."""

import os
import subprocess

import pytest

from selffix.core.errors import RefusedError
from selffix.hosts.hooks.org_agent_messages import created_skill, load_request

TEXTS = [
    'say "hi"',
    "C:\\new\\table \\\\ \\",
    "one\ntwo\r\n\tthree\f",
    "café 灯 💡",
    "(:action :eval) ; [x] #| NIL T '",
]
READ_FRAME = """
(let* ((header (make-string 6)) (*read-eval* nil))
  (read-sequence header *standard-input*)
  (let ((message (make-string (parse-integer header :radix 16))))
    (assert (= (length message) (read-sequence message *standard-input*)))
    (assert (not (read-char *standard-input* nil)))
    (defpackage :opencortex)
    (destructuring-bind (&key type target payload) (read-from-string message)
      (destructuring-bind (loader path) (read-from-string (getf payload :code))
        (format t "~s ~s ~s ~s ~a" type target (getf payload :action) loader
                (sb-ext:native-namestring (pathname path)))))))
"""


def sbcl(code, given=b""):
    command = ["sbcl", "--noinform", "--no-sysinit", "--no-userinit", "--non-interactive"]
    done = subprocess.run(
        [*command, "--eval", code],
        input=given,
        capture_output=True,
        env=os.environ | {"LC_ALL": "C.UTF-8"},
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def printed(content, pretty="nil"):
    """A `:create-skill` request as SBCL prints it. `content` is a Lisp expression."""
    payload = f'(list :action :create-skill :filename "a.org" :force t :content {content})'
    request = f"(list :type :request :id nil :target :system :payload {payload})"
    return sbcl(f"(write {request} :pretty {pretty})")


@pytest.mark.parametrize("text", TEXTS)
def test_sbcl_reads_the_request_that_we_write(text):
    path = f"/skills/{text} *?.org"
    read = sbcl(READ_FRAME, load_request(path))
    assert read == f":REQUEST :SYSTEM :EVAL OPENCORTEX::LOAD-SKILL-FROM-ORG {path}"


@pytest.mark.parametrize("pretty", ["nil", "t"])
@pytest.mark.parametrize("text", [*TEXTS, "", "nil"])
def test_we_read_the_request_that_sbcl_prints(text, pretty):
    codes = " ".join(str(ord(char)) for char in text)
    reply = printed(f"(map 'string #'code-char '({codes}))", pretty)
    assert created_skill(reply, "a.org") == text


@pytest.mark.parametrize("content", ["nil", "t", ":text", "7", '\'("a")'])
def test_content_that_is_no_string_is_refused(content):
    with pytest.raises(RefusedError) as refusal:
        created_skill(printed(content), "a.org")
    assert refusal.value.code == "bad-form"


def test_an_escaped_letter_is_that_letter_as_in_sbcl():
    string = r'"a\nb\tc\\n\("'
    reply = f'(:target :system :action :create-skill :filename "a.org" :content {string})'
    assert created_skill(reply, "a.org") == sbcl(f"(princ {string})")


@pytest.mark.parametrize("ending", ['"never closed', '"a"', '"a" (]', "')", '"a\\', "(" * 5000])
def test_a_form_that_does_not_read_is_no_answer(ending):
    reply = f'(:target :system :action :create-skill :filename "a.org" :content {ending}'
    assert created_skill(reply, "a.org") is None
