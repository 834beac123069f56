;;;; Note which forms of the watched file run. lisp_tracer.py turns their places into lines.

(in-package :selffix)

(defvar *places* (make-hash-table :test #'eq) "For each list that was read, (start end file).")
(defvar *file* nil "The watched file that is being read.")
(defvar *events* (make-hash-table :test #'equal :synchronized t) "Keys are (event . place).")
(defvar *running* nil "The place of the innermost form that runs.")

(let ((read-list (get-macro-character #\()))
  (defun read-placed-list (stream character)
    (flet ((offset () (+ (first *place*) (or (file-position stream) 0))))
      (let* ((start (1- (offset))) (form (funcall read-list stream character)))
        (when (consp form) (setf (gethash form *places*) (list start (offset) *file*)))
        form))))

(defun happened (event place)
  (setf (gethash (cons event place) *events*) t))

(defun run-traced (place leaves-p function)
  (let ((*running* place))
    (happened "ran" place)
    (when leaves-p (happened "left" place) (happened "finished" place))
    (handler-bind ((error (lambda (condition)
                            (declare (ignore condition))
                            (when (eq *running* place) (happened "raised" place)))))
      (multiple-value-prog1 (funcall function) (happened "finished" place)))))

(defun traced (form context environment)
  (declare (ignore environment))
  (let ((place (and (eq context :eval) (gethash form *places*))))
    (cond (place (remhash form *places*)
                 (happened "form" place)
                 `(run-traced ',place ,(and (member (first form) '(return return-from)) t)
                              (lambda () ,form)))
          (t form))))

(defun watch-step (file)
  "Name the file that loads next, if it is watched."
  (setf *readtable* (copy-readtable nil) *instrument* #'identity *file* file)
  (when file
    (set-macro-character #\( #'read-placed-list)
    (setf *instrument* (lambda (form)
                         (or (ignore-errors (sb-walker:walk-form form nil #'traced)) form))))
  (list :watched file))

(defun events-step ()
  (prog1 (list :events (coerce (loop for event being the hash-keys of *events* collect event)
                               'vector))
    (clrhash *events*)))
