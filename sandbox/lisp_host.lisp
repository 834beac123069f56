;;;; A stand-in for the host's API: enough for a skill to load and register.

(defpackage :opencortex
  (:nicknames :org-agent)
  (:use :cl)
  (:export #:defskill #:kernel-log #:harness-log))

(in-package :opencortex)

(defun kernel-log (control &rest arguments)
  (format t "~&~?~%" control arguments))

(defun harness-log (control &rest arguments)
  (apply #'kernel-log control arguments))

(macrolet
    ((define ()
       (let* ((generation (sb-ext:posix-getenv "SELFFIX_KEYS"))
              (keys (append (unless (string= generation "probabilistic")
                              '(neuro symbolic))
                            (unless (string= generation "neuro")
                              '(probabilistic deterministic system-prompt-augment)))))
         `(defmacro defskill (name &key priority dependencies trigger ,@keys)
            ;; The older generation evaluates the dependencies; the newer takes them literally.
            (list 'list name priority trigger ,@keys
                  (and ,(string= generation "neuro") dependencies))))))
  (define))
