// Prints each way in which the ontology in the file named breaks the rules of OWL 2 DL, as the OWL API judges it.

import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

void main(String[] arguments) throws Exception {
    var ontology = OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(new File(arguments[0]));
    new OWL2DLProfile().checkOntology(ontology).getViolations().forEach(IO::println);
}
