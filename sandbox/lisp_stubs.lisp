;;;; Stand in for the packages, functions and macros that only the real host has.

(defpackage :selffix (:use :cl))
(in-package :selffix)

(defvar *real-host* nil "With the real host loaded, nothing is stood in for.")
(defvar *borrowed* '() "Names that the skills already took from somewhere, in lower case.")
(defvar *missing* '() "Names that the log says the host does not have.")
(defvar *made-packages* '())
(defvar *made-symbols* '())
(defvar *stood-in* '() "What the file being loaded has needed a stand-in for, latest first.")
(defvar *loading* nil)

(define-condition needs-host (cell-error) ()
  (:report (lambda (condition stream)
             (format stream "~(~a~) is not in the sandbox" (cell-error-name condition)))))

(defun listed (name names)
  (member (string name) names :test #'string-equal))

(defun starts-with (prefix name)
  (eql 0 (search prefix (string name))))

(defun host-package ()
  (or (find-package :opencortex) (find-package :org-agent)))

(defun from-host-p (name &optional variable-p)
  "A bare variable can be the host's only if it is named as global ones are: *X* or +X+."
  (and (symbolp name)
       (not *real-host*)
       (not (listed name *missing*))
       (or (and (listed name *borrowed*)
                (or (not variable-p) (starts-with "*" name) (starts-with "+" name)))
           (member name *made-symbols*)
           (member (symbol-package name) (cons (host-package) *made-packages*)))))

(defun withdraw-missing ()
  "The stand-in must not offer what the real host is known to lack."
  (do-external-symbols (symbol (host-package))
    (when (and (not *real-host*) (listed symbol *missing*) (not (macro-function symbol)))
      (unintern symbol (host-package)))))

(defun stand-in (name)
  "While loading, NIL will often do. A call's result must not rest on it."
  (unless *loading* (error 'needs-host :name name))
  (pushnew name *stood-in*)
  nil)

(defun supply-value (condition)
  "Handle an undefined function or an unbound variable."
  (let ((name (cell-error-name condition)))
    (when (from-host-p name (typep condition 'unbound-variable))
      (stand-in name)
      (use-value (and (typep condition 'undefined-function) (constantly nil)) condition))))

(defun supply-package (name)
  (let ((module (cond ((starts-with "SB-" name) name)
                      ((starts-with "UIOP" name) "UIOP")
                      ((starts-with "ASDF" name) "ASDF"))))
    (when module (ignore-errors (require module)))
    (or (find-package name) (first (push (make-package name :use '()) *made-packages*)))))

(defun supply-symbol (name package)
  (when (or (member package (cons (host-package) *made-packages*)) (listed name *borrowed*))
    (sb-ext:without-package-locks
      (let ((symbol (intern name package)))
        (push symbol *made-symbols*)
        (export symbol package)))))

(defun supply-name (condition)
  "Make the package or the external symbol that the reader missed. True if it may try again."
  (let ((package (find-package (package-error-package condition)))
        (name (first (simple-condition-format-arguments condition))))
    (cond ((or *real-host* (not (stringp name)) (listed name *missing*)) nil)
          (package (supply-symbol name package))
          (t (supply-package name)))))

(defun looks-like-macro-p (form top-level-p)
  (let ((first-argument (and (consp (rest form)) (second form))))
    (or (starts-with "WITH-" (first form))
        (starts-with "DO-" (first form))
        (and top-level-p (starts-with "DEF" (first form)))
        (and (consp first-argument) (consp (first first-argument))))))

(defun supply-macros (form &optional (top-level-p t))
  "The arguments of a host's macro need not be code, so a function cannot stand in for it."
  (when (consp form)
    (let ((name (first form)))
      (when (and (from-host-p name) (not (fboundp name)) (looks-like-macro-p form top-level-p))
        (sb-ext:without-package-locks
          (setf (macro-function name) (constantly `(stand-in ',name))))))
    (loop for rest on form do (supply-macros (first rest) nil))))
