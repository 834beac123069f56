;;; A stand-in for org-agent's kernel of March 2026: it loads a skill the same way and logs the
;;; same lines. The value of each form in forms.lisp goes to values.txt.

(defpackage :org-agent (:use :cl) (:export #:defskill))
(in-package :org-agent)

(defvar *skills* (make-hash-table))

(defmacro defskill (name &key priority dependencies trigger neuro symbolic)
  `(setf (gethash ,name *skills*)
         (list :priority ,priority :dependencies ,dependencies
               :trigger ,trigger :neuro ,neuro :symbolic ,symbolic)))

(defun kernel-log (control &rest arguments)
  (let ((*package* (find-package :cl-user)) (*print-pretty* t))
    (format t "~?~%~%" control arguments)))

(defun ask (name key &rest arguments)
  (apply (getf (gethash name *skills*) key) arguments))

(defun perceive (name context action)
  "One turn of the kernel, in which the model proposes ACTION."
  (kernel-log "PERCEIVE: EVENT (~a)" (getf (getf context :payload) :sensor))
  (handler-case
      (when (ignore-errors (ask name :trigger context))
        (kernel-log "SYSTEM 1: Engaging skill '~(~a~)'" name)
        (ask name :neuro context)
        (kernel-log "SYSTEM 1 Suggestion: ~s" action)
        (if (ask name :symbolic action context)
            (kernel-log "SYSTEM 2: Verified by skill '~(~a~)'. Proceeding to Act." name)
            (kernel-log "SYSTEM 2: REJECTED by skill '~(~a~)'. Logic violation detected." name)))
    (error (condition)
      (kernel-log "SYSTEM ERROR (inject-stimulus): ~a" condition)
      (kernel-log "SYSTEM RECOVERY: Stimulus dropped to prevent kernel panic."))))

(defun slurp (path)
  (with-open-file (in path :external-format :utf-8)
    (let ((text (make-string (file-length in))))
      (subseq text 0 (read-sequence text in)))))

(defun load-skill (stem)
  (let ((*package* (make-package (format nil "ORG-AGENT.SKILLS.~:@(~a~)" stem)
                                 :use '(:cl :org-agent)))
        (*read-eval* nil))
    (kernel-log "KERNEL: Jailing Org-Native Skill '~a' (Deps: NIL) in package ~a"
                stem (package-name *package*))
    (handler-case
        (progn (eval (read-from-string (format nil "(progn ~a~%)" (slurp "code.lisp")))) t)
      (error (condition) (kernel-log "READER ERROR in skill '~a': ~a" stem condition)))))

(with-open-file (out "values.txt" :direction :output :external-format :utf-8)
  (when (load-skill (second sb-ext:*posix-argv*))
    (with-open-file (in "forms.lisp" :external-format :utf-8)
      (loop with *print-pretty* = nil
            for form = (read in nil) while form
            do (format out "~s~c" (handler-case (eval form) (error () :error)) (code-char 0))))))
