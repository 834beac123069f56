;;;; Answer lisp_probe.py: it sends one form at a time, and gets a line of JSON for each.

(dolist (file '("lisp_stubs.lisp" "lisp_loader.lisp"))
  (load (merge-pathnames file *load-truename*)))

(in-package :selffix)

(defun plist-p (value)
  (and (evenp (length value)) (loop for key in value by #'cddr always (keywordp key))))

(defun write-json-string (text out)
  (write-char #\" out)
  (loop for char across text
        do (if (or (find char "\"\\") (char< char #\Space))
               (format out "\\u~4,'0x" (char-code char))
               (write-char char out)))
  (write-char #\" out))

(defun json (value)
  (typecase value
    (null "null")
    ((eql t) "true")
    (integer (format nil "~d" value))
    (real (format nil "~f" value))
    (string (with-output-to-string (out) (write-json-string value out)))
    (symbol (json (format nil "~:[~;:~]~(~a~)" (keywordp value) (symbol-name value))))
    (vector (format nil "[~{~a~^,~}]" (map 'list #'json value)))
    (hash-table (json (loop for key being the hash-keys of value using (hash-value item)
                            collect (list key item))))
    (cons (cond ((cdr (last value)) (json (vector (car value) (cdr value))))
                ((plist-p value)
                 (format nil "{~{~a:~a~^,~}}"
                         (loop for (key item) on value by #'cddr
                               append (list (json (string-downcase key)) (json item)))))
                (t (json (coerce value 'vector)))))
    (t (json (prin1-to-string value)))))

(defun words (condition)
  (let ((*print-length* 20) (*print-level* 5) (sb-int:*print-condition-references* nil))
    (or (ignore-errors (princ-to-string condition)) "")))

(defun host-need (condition)
  "What only the host has, and may be the cause of this failure."
  (cond (*real-host* nil)
        ((typep condition 'needs-host) (cell-error-name condition))
        ((typep condition '(or undefined-function unbound-variable))
         (let ((name (cell-error-name condition)))
           (and (from-host-p name (typep condition 'unbound-variable)) name)))
        ((typep condition 'reader-error) nil)
        ((typep condition 'package-error) (princ-to-string (package-error-package condition)))
        (t (first *stood-in*))))

(defun failure (condition)
  (list :error (symbol-name (type-of condition))
        :message (words condition)
        :unreadable (typep condition '(or reader-error end-of-file))
        :file (and (typep condition 'file-error) (princ-to-string (file-error-pathname condition)))
        :needs (host-need condition)
        :place *place*))

(defmacro answering (&body body)
  `(handler-case (progn ,@body)
     (serious-condition (condition) (failure condition))))

(defun faults ()
  (remove-duplicates (loop for (condition . place) in (reverse *notes*)
                           when (fault-p condition)
                             collect (list :message (words condition)
                                           :name (nth-value 1 (undefined-name condition))
                                           :place place))
                     :test #'equal))

(defun start-step (real-host-p borrowed missing)
  (setf *real-host* real-host-p *borrowed* borrowed *missing* missing)
  (answering
    (withdraw-missing)
    (watch-registration)
    (list :version (lisp-implementation-version))))

(defun extend-step (file)
  (list :loaded (load file)))

(defun parse-step (code)
  ;; Which packages exist is known only once the forms before have run.
  (answering (let ((*read-suppress* t)) (map-forms (constantly nil) code) '(:read t))))

(defun load-step (stem code read-first-p needed-stems)
  (let ((*package* (skill-package stem)) (*readtable* (copy-readtable))
        (*registered* '()) (*notes* '()) (*stood-in* '()) (made-before *made-symbols*))
    (answering
      (dolist (needed needed-stems) (import-definitions (skill-package needed)))
      (load-code code read-first-p)
      (list :package (package-name *package*)
            :registered (coerce *registered* 'vector)
            :stood-in (coerce *stood-in* 'vector)
            :assumed (coerce (ldiff *made-symbols* made-before) 'vector)
            :faults (coerce (faults) 'vector)))))

(defun call-step (stem final-package name arguments)
  (let* ((packages (list (skill-package stem) final-package))
         (function (find-if #'fboundp (mapcar (lambda (p) (find-symbol name p)) packages)))
         (*package* (first packages)))
    (if function
        (answering (list :result (json (apply function arguments))))
        '(:undefined t))))

(defun end-thread-only (condition hook)
  "An error in a poller that a skill started must not take the probe with it."
  (declare (ignore hook))
  (format *error-output* "~a~%" (words condition))
  (if (sb-thread:main-thread-p) (sb-ext:exit :code 1 :abort t) (sb-thread:abort-thread)))

(flet ((pipe (variable direction)
         (sb-sys:make-fd-stream (parse-integer (sb-ext:posix-getenv variable))
                                direction t :external-format '(:utf-8 :replacement #\?))))
  (setf sb-ext:*invoke-debugger-hook* #'end-thread-only)
  (loop with steps = (pipe "SELFFIX_STEPS" :input)
        with answers = (pipe "SELFFIX_ANSWERS" :output)
        for (step . arguments) = (read steps nil)
        while step
        do (write-line (json (apply step arguments)) answers)
           (finish-output answers)))
