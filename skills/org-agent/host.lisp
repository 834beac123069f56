;;;; A small host that loads Org skills, logs and reloads in the manner of org-agent.
;;;;
;;;;   sbcl --script host.lisp SKILLS-FOLDER PORT >> host.log
;;;;
;;;; Each line on standard input is a message from the user, and the host ends with its input. It
;;;; has no model: a skill's prompt is answered with the example that the prompt ends on.
;;;; Port 0 takes any free port.

(require :sb-bsd-sockets)

(defpackage :opencortex
  (:nicknames :org-agent)
  (:use :cl :sb-bsd-sockets)
  (:export #:defskill #:kernel-log #:load-skill-from-org #:load-skill-from-lisp))

(in-package :opencortex)

(defstruct skill name priority trigger prompt gate)

(defvar *skills* '() "Highest priority first.")
(defvar *turn* (sb-thread:make-mutex) "One load or one message at a time.")

(defun kernel-log (control &rest arguments)
  (let ((*package* (find-package :opencortex)) (*print-pretty* t))
    (format t "~?~%" control arguments))
  (finish-output))

;;; Loading

(defun register (skill)
  (let ((others (remove (skill-name skill) *skills* :key #'skill-name :test #'string=)))
    (setf *skills* (stable-sort (cons skill (copy-list others)) #'> :key #'skill-priority))))

(defmacro defskill (name &key (priority 10) dependencies trigger
                           neuro symbolic probabilistic deterministic)
  (declare (ignore dependencies))
  `(register (make-skill :name (string-downcase ,name) :priority ,priority :trigger ,trigger
                         :prompt ,(or neuro probabilistic) :gate ,(or symbolic deterministic))))

(defun lines-of (path)
  (with-open-file (in path :external-format :utf-8)
    (loop for line = (read-line in nil) while line collect line)))

(defun marker-p (marker line)
  (eql 0 (search marker (string-left-trim '(#\Space #\Tab) line) :test #'char-equal)))

(defun code-lines (lines)
  (loop with inside = nil
        for line in lines
        if (marker-p "#+begin_src lisp" line) do (setf inside t)
        else if (marker-p "#+end_src" line) do (setf inside nil)
        else if inside collect line))

(defun load-skill (path select-code)
  (let* ((stem (pathname-name path))
         (name (format nil "OPENCORTEX.SKILLS.~:@(~a~)" stem))
         (*package* (or (find-package name) (make-package name :use '(:cl :opencortex))))
         (*read-eval* nil))
    (handler-case
        (let* ((lines (funcall select-code (lines-of path)))
               (form (read-from-string (format nil "(progn ~{~a~%~})" lines)))
               (*error-output* (make-broadcast-stream)))
          (kernel-log "LOADER: Evaluating code for '~a' in package ~a" stem name)
          (eval form)
          t)
      (error (condition)
        (kernel-log "LOADER ERROR in skill '~a': ~a" stem condition)
        nil))))

(defun load-skill-from-org (path) (load-skill path #'code-lines))

(defun load-skill-from-lisp (path) (load-skill path #'identity))

(defun boot (folder)
  (let* ((base (sb-ext:parse-native-namestring folder nil *default-pathname-defaults*
                                               :as-directory t))
         (results (mapcar #'load-skill-from-org
                          (directory (merge-pathnames "org-skill-*.org" base)))))
    (kernel-log " LOADER: Boot Complete. [Ready: ~a] [Failed: ~a]"
                (count t results) (count nil results))))

;;; Messages

(defun example-in (prompt)
  (let ((start (search "(:target" prompt :from-end t)) (*read-eval* nil))
    (and start (ignore-errors (read-from-string prompt t nil :start start)))))

(defun engage (skill context)
  (kernel-log "SYSTEM 1: Engaging skill '~a'" (skill-name skill))
  (let ((action (example-in (funcall (skill-prompt skill) context))))
    (when action (kernel-log "SYSTEM 1 Suggestion: ~s" action))
    (cond ((null action)
           (kernel-log "SYSTEM 1 ERROR: Could not parse response as Lisp plist."))
          ((funcall (skill-gate skill) action context)
           (kernel-log "SYSTEM 2: Verified by skill '~a'." (skill-name skill))
           (kernel-log "DISPATCH: Target ~a" (getf action :target)))
          (t (kernel-log "SYSTEM 2: REJECTED by skill '~a'." (skill-name skill))))))

(defun perceive (text)
  (kernel-log "PERCEIVE: EVENT (USER-INPUT)")
  (let* ((context (list :type :event :payload (list :sensor :user-input :text text)))
         (skill (find-if (lambda (skill) (ignore-errors (funcall (skill-trigger skill) context)))
                         *skills*)))
    (handler-case (when skill (engage skill context))
      (error (condition) (kernel-log "SYSTEM ERROR: ~a" condition)))))

;;; The socket: a frame is six hex digits of character count, then a plist.

(defun write-frame (message stream)
  (let ((text (write-to-string message :pretty nil)))
    (format stream "~6,'0x~a" (length text) text)
    (finish-output stream)))

(defun read-frame (stream)
  (flet ((take (count)
           (let ((text (make-string count)))
             (subseq text 0 (read-sequence text stream)))))
    (let ((count (parse-integer (take 6) :radix 16 :junk-allowed t)))
      (and count (read-from-string (take count))))))

(defun obey (request)
  "The real host evaluates any code. This one takes a call of either loader and nothing else."
  (destructuring-bind (&key type target payload &allow-other-keys) request
    (when (and (eq type :request) (eq target :system) (eq (getf payload :action) :eval))
      (destructuring-bind (loader path) (read-from-string (getf payload :code))
        (when (member loader '(load-skill-from-org load-skill-from-lisp))
          (sb-thread:with-mutex (*turn*) (funcall loader path)))))))

(defun converse (connection)
  (with-open-stream (stream (socket-make-stream connection :input t :output t
                                                           :external-format :utf-8))
    (let ((*read-eval* nil))
      (write-frame '(:type :event :payload (:action :handshake)) stream)
      (loop for request = (read-frame stream) while request do (obey request)))))

(defun listen-on (port)
  (let ((listener (make-instance 'inet-socket :type :stream :protocol :tcp)))
    (setf (sockopt-reuse-address listener) t)
    (socket-bind listener #(127 0 0 1) port)
    (socket-listen listener 8)
    (kernel-log "DAEMON: Listening on 127.0.0.1:~a" (nth-value 1 (socket-name listener)))
    (sb-thread:make-thread
     (lambda () (loop (let ((connection (socket-accept listener)))
                        (ignore-errors (converse connection))))))))

(destructuring-bind (folder port) (rest sb-ext:*posix-argv*)
  (boot folder)
  (listen-on (parse-integer port))
  (loop for line = (read-line *standard-input* nil)
        while line
        do (sb-thread:with-mutex (*turn*) (perceive line))))
